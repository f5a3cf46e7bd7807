package engine

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/engine/schedule"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// inputsOf returns the job's inputs, by the names that programs have for them.
func inputsOf(job *schema.Job, task *op.Task) map[string]schedule.Input {
	main := sourceOf(&job.Input, task.In)
	if layout := job.Layout; layout != nil {
		main.Stride = layout.Stride
		main.Dist = layout.Dist
	}
	inputs := map[string]schedule.Input{program.Input: {Source: main}}
	block := 0
	if task.ComparesAllPairs() { // the input is gone through once for each reference
		block = task.InputArrays
		inputs[program.Input] = schedule.Input{Source: main, Period: block}
	}
	for _, paired := range task.Paired {
		source := main.From(paired.FirstArray)
		if !paired.IsChannel {
			source = sourceOf(job.Inputs[paired.Name], task.In)
		}
		inputs[paired.Name] = schedule.Input{Source: source, Period: task.Period, Block: block}
	}
	return inputs
}

func sourceOf(a *schema.Array, shape []int) device.Source {
	source := device.Packed(a.Data, sample.DType(a.DType), device.ShapeOf(shape...))
	source.Offset = a.Offset
	source.Scale = a.Scale
	return source
}
