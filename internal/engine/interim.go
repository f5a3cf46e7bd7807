package engine

import (
	"context"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/engine/schedule"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// interim holds the outputs of a stage that is not the last, and makes of them what the next stage reads.
type interim struct {
	stage  *program.Stage
	task   *schedule.Task
	sums   []*sumOutput  // by output; nil if the stage stores each row
	source device.Source // for the next stage
}

// newInterim gives the task the memory for its outputs.
func newInterim(stage *program.Stage, task *schedule.Task, arrays int) *interim {
	m := &interim{stage: stage, task: task}
	for i := range task.Outputs {
		task.Outputs[i] = make([]byte, arrays*task.WholeExtent(i).Bytes())
	}
	for i, form := range stage.Sums {
		m.sums = append(m.sums, newSumOutput(task, i, form))
	}

	if host := stage.Host; host != nil {
		results := make([]float64, arrays*host.Result.Reals())
		m.source = device.Packed(device.Bytes(results), sample.Double.DType(host.Result.Complex), host.Result.Shape)
		return m
	}
	dtype := sample.Double.DType(stage.Sums[0].Complex)
	m.source = device.Packed(task.Outputs[0], dtype, device.ShapeOf(task.WholeExtent(0).Bytes()/dtype.Size()))
	return m
}

// add receives a launch that has run.
func (m *interim) add(firstRow int, l *device.Launch) {
	for _, sum := range m.sums {
		sum.add(firstRow, l)
	}
}

// finish completes the values of the arrays from first up to end. No launch may be under way.
func (m *interim) finish(ctx context.Context, host *schedule.Launcher, first, end int) error {
	for _, sum := range m.sums {
		sum.finish()
	}
	if m.stage.Host == nil {
		return nil
	}
	outputs := make([][]float64, len(m.task.Outputs))
	for array := first; array < end; array++ {
		if err := host.Work(ctx, func() { m.runHostStep(array, outputs) }); err != nil {
			return err
		}
	}
	return nil
}

// runHostStep computes one array's values. It overwrites outputs, which has an entry for each of the stage's.
func (m *interim) runHostStep(array int, outputs [][]float64) {
	for i, data := range m.task.Outputs {
		extent := m.task.WholeExtent(i)
		outputs[i] = device.AsDoubles(data[array*extent.Bytes():][:extent.Bytes()], extent.NumberSize)
	}
	reals := m.stage.Host.Result.Reals()
	m.stage.Host.Run(outputs, device.View[float64](m.source.Data)[array*reals:][:reals])
}
