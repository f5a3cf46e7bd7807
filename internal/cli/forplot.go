package cli

import (
	"cmp"
	"fmt"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/plot"
	"github.com/fftq/fftq/schema"
)

// fitPlot makes a job ask for what its plot draws.
func (f *workFlags) fitPlot(b *batch, note func(string)) error {
	if f.Output.Plot == "" {
		return nil
	}
	job := b.description.Job
	sizes, err := job.Sizes()
	if err != nil {
		return err
	}
	task := op.TaskOf(sizes)
	job.Params.WithCoherence = task.CanAddCoherence()
	if f.Output.Output == "" && job.Op == schema.Spectrogram {
		b.limitRows(task, note)
	}
	return nil
}

// Values wait on the server until they are collected, so only a few are kept for a plot that may never be drawn.
const (
	keptValueBytes        = 4 << 20  // of all the files together
	minKeptValueBytesEach = 32 << 10 // for each file, however many there are
)

// fitLaterPlot makes a detached job ask for what collect --plot would draw. files is how many the whole batch has.
func (c *submitCommand) fitLaterPlot(b *axes.Batch, files int) error {
	output, err := b.Output(0)
	if err != nil {
		return err
	}
	if !c.KeepValues && output.Bytes() > int64(max(keptValueBytes/files, minKeptValueBytesEach)) {
		return nil
	}
	b.Job.Params.WithCoherence = output.Task.CanAddCoherence()
	return b.ReturnValues()
}

// limitRows has the workers take the maximum of as many frames as share a pixel. The plot would
// draw that maximum anyway, so the shortest burst stays as visible as it is with every frame.
func (b *batch) limitRows(task *op.Task, note func(string)) {
	const maximum = "max"
	params := &b.description.Job.Params
	// The maximum comes before the steps after the operation, and would change what these give.
	wouldChange := params.Filters != nil || params.Bands != "" || task.Peaks != nil
	takesMeans := params.Integrate != 0 && params.Average != maximum
	rows := task.Out[0]
	if rows <= plot.MaxTimes || wouldChange || takesMeans {
		return
	}
	frames := max(task.Group, 1) * ((rows + plot.MaxTimes - 1) / plot.MaxTimes)
	b.allRows = new(*params)
	params.Integrate = float64(frames*task.Grid.Hop) / cmp.Or(b.description.Rate, 1)
	params.Average = maximum
	note(fmt.Sprintf("the plot has no room for %d rows, so each of its rows is the maximum of %d frames; -o keeps them all", rows, frames))
}
