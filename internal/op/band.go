package op

import (
	"math"

	"github.com/fftq/fftq/internal/op/param"
)

// The step band keeps the bins within a range of frequencies. It is another way to write shift and bins.

var band = param.New(param.Spec{
	Key: "band", Kind: param.HertzRange,
	Group: afterGroup, Placeholder: "LO:HI", Help: "Keep the bins from LO to HI hertz, in ascending order",
}, func(b param.Band) error {
	if !(b.Low < b.High) {
		return badJob("band is %v:%v; its lower end must come first", b.Low, b.High)
	}
	return nil
})

// frequencyAxis returns the operation's own last axis, for a step that needs it to be frequency.
func (t *Task) frequencyAxis(step string) (*Axis, error) {
	axes := t.Op.Axes(t, t.rate())
	last := &axes[len(axes)-1]
	if last.Kind != Frequency || t.Rank > 1 {
		return nil, badJob("%s needs a spectrum of rank 1, and the output of this %s is none", step, t.Op.Name)
	}
	last.offset = CenterFrequency.Of(t.Params)
	return last, nil
}

// shapeBand replaces band by the shift and the bins that it stands for.
func (t *Task) shapeBand() error {
	p := t.Params
	if !band.In(p) {
		return nil
	}
	axis, err := t.frequencyAxis(band.Key)
	if err != nil {
		return err
	}
	wanted := band.Of(p)
	lowest, highest := axis.Coordinate(0), axis.Coordinate(float64(axis.Len-1))
	// An end that is a bin's frequency, but for rounding, includes that bin.
	slack := 1e-9*axis.Step() + 1e-15*math.Abs(axis.offset)
	first := max(math.Ceil((wanted.Low-slack-lowest)/axis.Step()), 0)
	last := min(math.Floor((wanted.High+slack-lowest)/axis.Step()), float64(axis.Len-1))
	if first > last {
		return badJob("band is %.12g:%.12g, and has no bin; the spectrum has %.12g to %.12g Hz, in steps of %.6g",
			wanted.Low, wanted.High, lowest, highest, axis.Step())
	}

	band.Remove(p)
	shift.Remove(p)
	if axis.IsWrapped() {
		shift.Set(p, true)
	}
	bins.Set(p, param.Bins{From: int(first), To: int(last) + 1})
	return nil
}
