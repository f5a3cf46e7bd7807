package producer

import (
	"errors"
	"fmt"

	"github.com/fftq/fftq/internal/metrics"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/schema"
)

// assembly turns the answers to a batch's jobs into parts, and knows which jobs are answered.
// Its memory follows how far out of order they come, and not the size of the batch.
type assembly struct {
	plan *split.Plan

	done    int         // units
	gapless int         // every unit before this one is done
	ahead   map[int]int // the units of each answered job beyond that, by its first

	signals map[int]*signal // by array
	merger  split.Merger    // nil if pieces are parts of the output as they are
}

// signal is an array of which some pieces have come.
type signal struct {
	pieces  int
	metrics schema.Metrics // the worst of theirs
}

func newAssembly(p *split.Plan) *assembly {
	return &assembly{plan: p, ahead: map[int]int{}, signals: map[int]*signal{}, merger: split.NewMerger(p)}
}

// close frees what unfinished arrays hold.
func (a *assembly) close() {
	if a.merger != nil {
		a.merger.Close()
	}
}

func (a *assembly) whole() bool { return a.done == a.plan.Units() }

// has reports whether the job that begins at a unit is answered.
func (a *assembly) has(first int) bool { return first < a.gapless || a.ahead[first] > 0 }

// missing adds to the cause what has not come.
func (a *assembly) missing(cause error) error {
	units := a.plan.Units()
	if a.plan.FramesPerPiece > 0 {
		return fmt.Errorf("%w: %d of %d pieces are missing, the first being in array %d", cause, units-a.done, units, a.gapless/a.plan.Pieces())
	}
	return fmt.Errorf("%w: %d of %d arrays are missing, the first being array %d", cause, units-a.done, units, a.gapless)
}

// add passes a job's answer on to deliver, and counts it if that succeeds.
func (a *assembly) add(planned *split.Job, part Part, deliver func(Part) error) error {
	part.First = planned.FirstArray
	part.Offset = planned.OutOffset
	part.InputBytes = planned.Inputs[0].Bytes
	if planned.Span != nil {
		if err := a.addPiece(planned, &part); err != nil {
			return err
		}
	}
	if err := deliver(part); err != nil {
		return err
	}

	a.done += planned.Units
	a.ahead[planned.First] = planned.Units
	for a.ahead[a.gapless] > 0 {
		first := a.gapless
		a.gapless += a.ahead[first]
		delete(a.ahead, first)
	}
	return nil
}

// addPiece takes from the part what belongs to the whole array, and gives that to the array's last part.
func (a *assembly) addPiece(planned *split.Job, part *Part) error {
	s := a.signals[planned.FirstArray]
	if s == nil {
		s = &signal{metrics: part.Metrics}
		a.signals[planned.FirstArray] = s
	}
	s.pieces++
	metrics.KeepWorst(&s.metrics, &part.Metrics)
	part.Metrics = schema.Metrics{}
	part.InputBytes = a.inputShare(s.pieces) - a.inputShare(s.pieces-1)
	if a.merger != nil {
		if err := a.merge(planned, part, s); err != nil {
			return err
		}
	}
	if s.pieces == a.plan.Pieces() {
		delete(a.signals, planned.FirstArray)
		part.Metrics = s.metrics
	}
	return nil
}

// inputShare returns the bytes of an array that so many pieces stand for. Pieces overlap, so their own bytes add up to more.
func (a *assembly) inputShare(pieces int) int {
	fraction := float64(pieces) / float64(a.plan.Pieces())
	return int(fraction * float64(a.plan.Task.InBytes()))
}

// merge replaces a piece's output by what it completes of the array's, which may be nothing.
func (a *assembly) merge(planned *split.Job, part *Part, s *signal) error {
	merged, err := a.merger.Add(planned, part.Output.Data)
	if refusal, ok := errors.AsType[*op.Error](err); ok {
		return &schema.Error{Code: schema.Code(refusal.Code), Message: refusal.Message}
	}
	part.Output = schema.Array{}
	if merged == nil || err != nil {
		return err
	}
	part.Offset = merged.Offset
	part.Output = schema.Array{DType: schema.DType(merged.Output.DType), Shape: merged.Output.Shape, Data: merged.Output.Data}
	if merged.Overflowed {
		s.metrics.Status[0] = op.WorseStatus(s.metrics.Status[0], schema.Overflowed)
	}
	return nil
}
