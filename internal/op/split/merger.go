package split

import (
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/sample"
)

// Merger makes a batch's output from those of its pieces, where it is more than one after another. Pieces may come in any order.
type Merger interface {
	// Add takes a piece's output, which it may keep. It returns the output that has thereby become complete, or nil.
	Add(j *Job, output []byte) (*Merged, error)
	// Close frees what the pieces of unfinished arrays hold.
	Close()
}

// Merged is some of the output of a piece's array.
type Merged struct {
	Offset     int          // where it begins in the array's output, in bytes; 0 for peaks
	Output     sample.Array // with one batch axis; for peaks, a peaks.Table in which the array has the number 0
	Overflowed bool
}

// NewMerger returns the plan's merger, or nil if it needs none.
func NewMerger(p *Plan) Merger {
	switch t := p.Task; {
	case p.FramesPerPiece == 0:
		return nil
	case t.Merge == op.Median:
		return &medians{finisher: finisher{task: t}, plan: p, spools: map[int]*spool{}}
	case p.AveragesPieces():
		return &averages{finisher: finisher{task: t}, plan: p, sums: map[runKey]*op.Sum{}}
	case t.CutsPeakAxis():
		return &peakJoiner{plan: p, signals: map[int]*peakSignal{}}
	case t.Peaks != nil:
		return rowPeaks{t}
	}
	return nil
}

// finisher takes the steps that had to wait for an average.
type finisher struct {
	task  *op.Task
	steps *op.Finisher // nil until it is first needed
}

// finish takes the merged terms of the run that a piece belongs to.
func (f *finisher) finish(at piece, terms []float64) (*Merged, error) {
	t := f.task
	if f.steps == nil {
		steps, err := t.NewFinisher(cpu.New())
		if err != nil {
			return nil, err
		}
		f.steps = steps
	}
	values, finite, err := f.steps.Finish(terms)
	if err != nil {
		return nil, err
	}

	merged := &Merged{Output: sample.Array{DType: t.OutType, Shape: append([]int{1}, t.Out...), Data: values}, Overflowed: !finite}
	if t.Group > 0 { // the run is one row
		merged.Offset = at.run * len(values)
		merged.Output.Shape[1] = 1
	}
	if t.Peaks == nil {
		return merged, nil
	}
	table, err := t.FindPeaks(values)
	merged.Output = tableOutput(peaks.Table{}.With(0, merged.Offset/t.OutType.Size(), table.Of(0)...))
	merged.Offset = 0
	return merged, err
}

func tableOutput(table peaks.Table) sample.Array {
	return sample.Array{DType: sample.Float64, Shape: table.Shape(), Data: table.Bytes()}
}
