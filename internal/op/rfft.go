package op

import "github.com/fftq/fftq/internal/op/program"

// rfft equals numpy.fft.rfft, or rfftn with a rank above 1: the first n/2 + 1 bins of the fft of real input.
var rfft = Operation{
	Name:        "rfft",
	After:       stepsOnBins,
	IsTransform: true,
	RealInput:   true,
	Shape:       rfftShape,
	Axes:        func(t *Task, rate float64) []Axis { return spectrumAxes(t.N, rate, false) },
	Work:        transformWork,
	Merge:       always(Uncut),
	Program:     transformProgram(program.Transform{Real: true}),
}

func rfftShape(t *Task) error {
	if err := t.setLengths(t.In); err != nil {
		return err
	}
	t.Out = halfSpectrum(t.N)
	t.OutType = t.Precision.Complex()
	return nil
}
