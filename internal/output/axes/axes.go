// Package axes says what the elements of an output stand for: their
// frequencies, times or lags, and the names of its arrays.
package axes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fftq/fftq/internal/frames"
	"github.com/fftq/fftq/schema"
)

// Batch describes an output. Job needs no sample data, nor do its params' arrays.
type Batch struct {
	Job      *schema.Job
	Rate     float64  // 0 if unknown: frequencies are then in cycles per sample, times in samples
	Center   float64  // added to frequencies
	Channels []string // names along the first batch axis; may be nil or hold ""
	Title    string   // the input's name
	Every    float64  // if not 0, the output has one more leading axis, of intervals of so many seconds; Job is one interval's
}

// Freqs returns the frequencies of the output's last axis, after --shift and
// --bins, or nil if it is not frequency.
func (b *Batch) Freqs() []float64 {
	o, err := b.Output(0)
	if err != nil || o.Last().Kind != Frequency {
		return nil
	}
	freqs := make([]float64, o.Last().Len)
	for i := range freqs {
		freqs[i] = o.Last().At(i)
	}
	return freqs
}

// Output is a batch with its axes worked out.
type Output struct {
	Batch
	Op        schema.Op
	Sizes     schema.Sizes
	Intervals *Axis  // nil without Every
	Axes      []Axis // of one array, as in Sizes.Out
}

// Output works out the axes. The number of intervals counts only with Every.
func (b *Batch) Output(intervals int) (*Output, error) {
	sizes, err := b.Job.Sizes()
	if err != nil {
		return nil, err
	}
	o := &Output{Batch: *b, Op: cmp.Or(b.Job.Op, schema.FFT), Sizes: sizes}
	if b.Every != 0 {
		o.Intervals = new(Counting(Time, intervals))
		o.Intervals.Unit, o.Intervals.step = "s", b.Every
	}
	for i := range len(sizes.Out) - 1 {
		o.Axes = append(o.Axes, o.leading(i))
	}
	o.Axes = append(o.Axes, o.last())
	return o, nil
}

func (o *Output) leading(i int) Axis {
	s := &o.Sizes
	if g, ok := frames.Of(s); ok {
		a := o.time(g.Count)
		a.origin, a.step = float64(g.Start)+float64(g.Length)/2, float64(g.Hop)
		if g.Reflect { // a centred frame of odd length is on a sample
			a.origin = float64(g.Start + g.Length/2)
		}
		return a
	}
	// The rate and the centre belong to the last axis alone.
	if o.Op == schema.FFT || o.Op == schema.RFFT {
		return o.shifted(frequencies(s.N[i], 1, true))
	}
	return o.shifted(Counting(Index, s.Out[i]))
}

func (o *Output) last() Axis {
	s := &o.Sizes
	length := s.Out[len(s.Out)-1]
	if s.Params.Filters != nil {
		return Counting(Filter, length)
	}
	var a Axis
	switch o.Op {
	case schema.Correlate:
		g, _ := frames.Of(s)
		a = Counting(Lag, length)
		a.origin = float64(g.Start)
	case schema.Convolve:
		a = o.time(length)
	case schema.Matmul:
		a = Counting(Index, s.Params.Matrix.Shape[1])
	case schema.IFFT, schema.IRFFT:
		a = o.time(s.N[len(s.N)-1])
	default:
		a = frequencies(s.N[len(s.N)-1], cmp.Or(o.Rate, 1), o.Op == schema.FFT || o.Job.Input.DType.IsComplex())
		if a.offset = o.Center; o.Rate != 0 {
			a.Unit = "Hz"
		}
	}
	a = o.shifted(a)
	if b := s.Params.Bins; b != nil {
		a.turn, a.Len = a.turn+b.From, length
	}
	return a
}

func frequencies(n int, rate float64, twoSided bool) Axis {
	a := Counting(Frequency, n/2+1)
	if twoSided {
		a = Counting(Frequency, n)
		a.turn, a.origin = n/2, -float64(n/2)*rate
	}
	a.step, a.per = rate, float64(n)
	return a
}

func (o *Output) time(n int) Axis {
	a := Counting(Time, n)
	if o.Rate != 0 {
		a.Unit, a.per = "s", o.Rate
	}
	return a
}

func (o *Output) shifted(a Axis) Axis {
	if o.Sizes.Params.Shift {
		a.turn += a.Len - a.Len/2
	}
	return a
}

// Last returns the output's last axis.
func (o *Output) Last() *Axis { return &o.Axes[len(o.Axes)-1] }

// Times returns the axis of intervals or of frames, or nil if there is neither.
func (o *Output) Times() *Axis {
	if o.Intervals == nil && len(o.Axes) == 2 && o.Axes[0].Kind == Time {
		return &o.Axes[0]
	}
	return o.Intervals
}

// Shape returns the shape of the whole output.
func (o *Output) Shape() []int {
	if o.Intervals == nil {
		return o.Sizes.OutShape()
	}
	return slices.Insert(o.Sizes.OutShape(), 0, o.Intervals.Len)
}

// Bytes returns the size of the whole output.
func (o *Output) Bytes() int64 {
	n := int64(o.Sizes.Arrays) * int64(o.Sizes.OutBytes)
	if o.Intervals != nil {
		n *= int64(o.Intervals.Len)
	}
	return n
}

// Name returns the name of an array, counted in C order: its channel's, with its
// number within the channel if that has several, or else "array 7".
func (o *Output) Name(array int) string {
	each := 1
	if len(o.Sizes.Batch) > 0 {
		each = o.Sizes.Arrays / o.Sizes.Batch[0]
	}
	switch channel := array / each; {
	case channel >= len(o.Channels) || o.Channels[channel] == "":
		return fmt.Sprintf("array %d", array)
	case each == 1:
		return o.Channels[channel]
	default:
		return fmt.Sprintf("%s[%d]", o.Channels[channel], array%each)
	}
}

// Named reports whether any channel has a name.
func (o *Output) Named() bool {
	return slices.ContainsFunc(o.Channels, func(name string) bool { return name != "" })
}
