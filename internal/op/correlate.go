package op

import "github.com/fftq/fftq/internal/op/program"

// correlate equals scipy.signal.correlate: y[lag] = Σₖ x[k + lag]·conj(h[k]).
var correlate = Operation{
	Name:        "correlate",
	Params:      convolutionParams,
	After:       stepsOnSamples,
	TakesImages: true,
	Shape:       convolutionShape,
	Axes:        lagAxes,
	Work:        convolutionWork,
	Merge:       convolutionMerge,
	Program: func(t *Task, b *program.Builder) (program.Value, error) {
		return addConvolution(t, b, true)
	},
}

// lagAxes counts in samples. An output's lag is the sample at which the kernel begins.
func lagAxes(t *Task, _ float64) []Axis {
	if t.Rank == 2 {
		return imageLags(t)
	}
	lags := Counting(Lag, t.Grid.Count)
	lags.origin = float64(t.Grid.Start)
	return []Axis{lags}
}
