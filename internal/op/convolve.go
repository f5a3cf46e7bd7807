package op

import "github.com/fftq/fftq/internal/op/program"

// convolve equals scipy.signal.convolve: y[n] = Σₖ x[n − k]·h[k].
var convolve = Operation{
	Name:        "convolve",
	Params:      convolutionParams,
	After:       stepsOnSamples,
	TakesImages: true,
	Shape:       convolutionShape,
	Axes:        convolveAxes,
	Work:        convolutionWork,
	Merge:       convolutionMerge,
	Program: func(t *Task, b *program.Builder) (program.Value, error) {
		return addConvolution(t, b, false)
	},
}

func convolveAxes(t *Task, rate float64) []Axis {
	if t.Rank == 2 {
		return []Axis{Counting(Index, t.Out[0]), Counting(Index, t.Out[1])}
	}
	return []Axis{sampleTimes(t.Grid.Count, rate)}
}
