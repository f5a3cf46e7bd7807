package op

import "github.com/fftq/fftq/internal/op/program"

// ifft equals numpy.fft.ifft, or ifftn with a rank above 1: x[j] = Σₖ X[k]·e^(2πi·jk/n) / n.
var ifft = Operation{
	Name:        "ifft",
	After:       stepsOnBins,
	IsTransform: true,
	Shape:       complexShape,
	Axes:        signalAxes,
	Work:        transformWork,
	Merge:       always(Uncut),
	Program:     transformProgram(program.Transform{Inverse: true}),
}
