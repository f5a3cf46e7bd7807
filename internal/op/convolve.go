package op

import "github.com/fftq/fftq/internal/op/program"

// convolve equals scipy.signal.convolve: y[n] = Σₖ x[n − k]·h[k].
var convolve = Operation{
	Name:   "convolve",
	Params: convolutionParams,
	After:  stepsOnSamples,
	Shape:  convolutionShape,
	Axes:   func(t *Task, rate float64) []Axis { return []Axis{sampleTimes(t.Grid.Count, rate)} },
	Work:   convolutionWork,
	Merge:  always(Concatenate),
	Program: func(t *Task, b *program.Builder) (program.Value, error) {
		return addOverlapSave(t, b, false)
	},
}
