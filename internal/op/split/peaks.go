package split

import (
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/peaks"
)

// rowPeaks is the Merger of peaks that are found within each row of a spectrogram. A piece has
// whole rows, so its peaks are final. Their indexes only have to count from the array's start.
type rowPeaks struct{ task *op.Task }

func (r rowPeaks) Add(j *Job, output []byte) (*Merged, error) {
	table := peaks.Table{}.With(0, j.OutOffset/r.task.OutType.Size(), peaks.TableOf(output).Of(0)...)
	return &Merged{Output: tableOutput(table)}, nil
}

func (rowPeaks) Close() {}

// peakJoiner is the Merger of peaks along a signal that is cut. It takes the pieces' candidates in their order.
type peakJoiner struct {
	plan    *Plan
	signals map[int]*peakSignal // by array
}

type peakSignal struct {
	finder *peaks.Finder
	next   int                // the piece that the finder needs next
	early  map[int]earlyPiece // those that have come before their turn
}

type earlyPiece struct {
	candidates []peaks.Peak
	length     int
}

func (p *peakJoiner) Add(j *Job, output []byte) (*Merged, error) {
	t := p.plan.Task
	s := p.signals[j.FirstArray]
	if s == nil {
		s = &peakSignal{finder: peaks.NewFinder(*t.Peaks), early: map[int]earlyPiece{}}
		p.signals[j.FirstArray] = s
	}
	s.early[j.First%p.plan.Pieces()] = earlyPiece{peaks.TableOf(output).Of(0), j.OutBytes / t.OutType.Size()}
	for {
		next, hasCome := s.early[s.next]
		if !hasCome {
			break
		}
		delete(s.early, s.next)
		s.next++
		if err := s.finder.Append(next.candidates, next.length); err != nil {
			return nil, err
		}
	}

	found := s.finder.Take
	if s.next == p.plan.Pieces() {
		delete(p.signals, j.FirstArray)
		found = s.finder.Finish
	}
	return &Merged{Output: tableOutput(peaks.Table{}.With(0, 0, found()...))}, nil
}

func (p *peakJoiner) Close() { clear(p.signals) }
