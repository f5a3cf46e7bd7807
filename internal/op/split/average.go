package split

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op"
)

// averages is the Merger of a mean or a maximum. It adds in double precision.
type averages struct {
	finisher finisher
	plan     *Plan
	sums     map[runKey]*op.Sum // of the runs that have some of their pieces
}

type runKey struct{ array, run int }

func (a *averages) Add(j *Job, output []byte) (*Merged, error) {
	at := a.plan.pieceAt(j.First)
	key := runKey{j.FirstArray, at.run}
	sum := a.sums[key]
	if sum == nil {
		sum = &op.Sum{Max: a.plan.Task.Merge == op.Maximum}
		a.sums[key] = sum
	}
	weight := float64(at.frames) / float64(at.framesInRun)
	if sum.Max {
		weight = 1
	}
	values := device.View[float64](output)
	term := make([]float64, len(values))
	for i, v := range values {
		term[i] = weight * v
	}
	sum.Add(at.number, 0, term)
	if sum.Terms() < at.piecesInRun {
		return nil, nil
	}

	delete(a.sums, key)
	total := make([]float64, len(values))
	sum.Total(total)
	return a.finisher.finish(at, total)
}

func (a *averages) Close() { clear(a.sums) }
