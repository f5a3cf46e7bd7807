// Package axes says what the elements of an output stand for: their
// frequencies, times or lags, and the names of its arrays.
package axes

import (
	"fmt"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/schema"
)

// Batch describes an output. Job needs no sample data, nor do its params' arrays.
type Batch struct {
	Job      *schema.Job
	Rate     float64  // 0 if unknown: frequencies are then in cycles per sample, times in samples
	Center   float64  // added to frequencies
	IQ       bool     // the input is a radio's I and Q
	Channels []string // names along the first batch axis; may be nil or hold ""
	Title    string   // the input's name
	Every    float64  // if not 0, the output has one more leading axis, of intervals of so many seconds; Job is one interval's

	Unit        string // of the samples after the gain, as the user wrote it; may be ""
	FirstSample int    // the number of the job's first sample in its recording; times count from the recording's start
}

// Freqs returns the frequencies of the output's last axis, after --shift and
// --bins, or nil if it is not frequency.
func (b *Batch) Freqs() []float64 {
	o, err := b.Output(0)
	if err != nil || o.Last().Kind != op.Frequency {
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
	Sizes     schema.Sizes
	Task      *op.Task
	Intervals *op.Axis  // nil without Every
	Axes      []op.Axis // of one array, as in Sizes.Out
}

// Output works out the axes. The number of intervals counts only with Every.
func (b *Batch) Output(intervals int) (*Output, error) {
	sizes, err := b.Job.Sizes()
	if err != nil {
		return nil, err
	}
	task := op.TaskOf(sizes)
	o := &Output{Batch: *b, Sizes: sizes, Task: task, Axes: task.Axes(b.Rate, b.Center)}
	if b.Every != 0 {
		o.Intervals = new(op.Intervals(intervals, b.Every))
	}
	return o, nil
}

// Last returns the output's last axis.
func (o *Output) Last() *op.Axis { return &o.Axes[len(o.Axes)-1] }

// Times returns the axis of intervals or of frames, or nil if there is neither.
func (o *Output) Times() *op.Axis {
	if o.Intervals == nil && len(o.Axes) == 2 && o.Axes[0].Kind == op.Time {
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

// Name returns the name of an array, counted in C order. That is its channel's name, and its
// number within the channel if the channel has several arrays. An array with no such name is "array 7".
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
