package op

import (
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/param"
)

// Span picks some of a signal's frames. It is how a producer makes a job of one piece, and has no flag.
var Span = param.New[param.Span](param.Spec{Key: "span", Kind: param.FrameSpan}, nil)

// setGrid gives the task the frames of the whole signal, or those of the job's
// span. A span's frames must begin from sample first to sample last.
func (t *Task) setGrid(whole frames.Grid, first, last int) error {
	span := Span.Fill(t.Params, param.Span{Start: whole.Start, Count: whole.Count})
	if span.Count < 1 || span.Start < first || span.Start > last || span.Count-1 > (last-span.Start)/whole.Hop {
		return badJob("span has %d frames from sample %d, %d apart; here one or more must begin from %d to %d",
			span.Count, span.Start, whole.Hop, first, last)
	}
	t.Grid = whole
	t.Grid.Start = span.Start
	t.Grid.Count = span.Count
	return nil
}
