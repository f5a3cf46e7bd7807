// Package axes says what the elements of an output stand for: their
// frequencies, times or lags, and the names of its arrays.
package axes

import (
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
	File     string   // the input's path as the user gave it, for a table of peaks; Title stands in for ""
	Every    float64  // if not 0, the output has one more leading axis, of intervals of so many seconds; Job is one interval's

	Unit        string // of the samples after the gain, as the user wrote it; may be ""
	FirstSample int    // the number of the job's first sample in its recording; times count from the recording's start
	Length      int    // if not 0, the arrays along the last batch axis follow one another in time, each with so many samples

	// PeakTask is the task as it was before ReturnValues. It is nil unless that has changed Job.
	PeakTask *op.Task
}

// ReturnValues makes a job that finds peaks return the values in which they are sought, so that
// they can be drawn. The command then finds the peaks by itself. Any other job stays as it is.
func (b *Batch) ReturnValues() error {
	sizes, err := b.Job.Sizes()
	if err != nil {
		return err
	}
	task := op.TaskOf(sizes)
	if task.Peaks == nil {
		return nil
	}
	b.PeakTask = task
	p := &b.Job.Params
	p.Value = sizes.Params.Value // peaks may have changed its default
	p.Peaks = 0
	p.Threshold = nil
	p.Distance = 0
	p.PeakLimit = 0
	return nil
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
	o.delay(o.FirstSample)
	return o, nil
}

// delay adds so many samples of the input to the times or lags.
func (o *Output) delay(samples int) {
	switch operation := o.Task.Op; {
	case o.Times() != nil:
		o.Times().Delay(samples, o.Rate)
	case !operation.IsTransform && !operation.ReadsFrames: // the input of an inverse does not run along time
		o.Last().Delay(samples, o.Rate)
	}
}

// OfArray returns the output with the times and lags of one array. With Length, the output's own are those of a channel's first array.
func (o *Output) OfArray(array int) *Output {
	start := o.startOf(array)
	if start == 0 {
		return o
	}
	later := *o
	later.Axes = slices.Clone(o.Axes)
	later.delay(start)
	return &later
}

// startOf returns by how many samples an array follows the first of its channel.
func (o *Output) startOf(array int) int {
	if len(o.Sizes.Batch) == 0 {
		return 0
	}
	arraysInChannel := o.Sizes.Batch[len(o.Sizes.Batch)-1]
	return array % arraysInChannel * o.Length
}

// PeakFinder returns the task that says which peaks are sought, be it by the workers or by the command. It is nil if none are.
func (o *Output) PeakFinder() *op.Task {
	if o.Task.Peaks != nil {
		return o.Task
	}
	return o.PeakTask
}

// IsSignal reports whether each array is samples that follow one another in time.
func (o *Output) IsSignal() bool {
	kind := o.Last().Kind
	return len(o.Axes) == 1 && o.Intervals == nil && (kind == op.Time || kind == op.Lag) && o.PeakFinder() == nil
}

// Tuning returns the sample rate and the centre frequency of a signal. Either is 0 if it is not known.
func (o *Output) Tuning() (rate, center float64) {
	rate, center = o.Task.Tuning(o.Rate, o.Center)
	if slices.Contains([]string{"magnitude", "power", "phase"}, o.Sizes.Params.Value) { // these have no carrier
		center = 0
	}
	if o.IQ && !o.Sizes.OutType.IsComplex() {
		center = 0
	}
	return rate, center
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
