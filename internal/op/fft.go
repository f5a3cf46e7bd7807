package op

import "github.com/fftq/fftq/internal/op/program"

// fft equals numpy.fft.fft, or fftn with a rank above 1: X[k] = Σⱼ x[j]·e^(−2πi·jk/n).
var fft = Operation{
	Name:        "fft",
	After:       stepsOnBins,
	IsTransform: true,
	Shape:       complexShape,
	Axes:        func(t *Task, rate float64) []Axis { return spectrumAxes(t.N, rate, true) },
	Work:        transformWork,
	Merge:       always(Uncut),
	Program:     transformProgram(program.Transform{}),
}
