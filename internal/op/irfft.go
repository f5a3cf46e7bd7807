package op

import (
	"slices"

	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// irfft equals numpy.fft.irfft, or irfftn with a rank above 1: the real signal that has the given half spectrum.
var irfft = Operation{
	Name:        "irfft",
	After:       stepsOnBins,
	IsTransform: true,
	Shape:       irfftShape,
	Axes:        signalAxes,
	Work:        transformWork,
	Merge:       always(Uncut),
	Program:     transformProgram(program.Transform{Inverse: true, Real: true}),
}

// irfftShape makes 2(m − 1) samples of m bins, unless the job gives n.
func irfftShape(t *Task) error {
	lengths := slices.Clone(t.In)
	last := len(lengths) - 1
	lengths[last] = sample.Product(2, max(lengths[last]-1, 0))
	if err := t.setLengths(lengths); err != nil {
		return err
	}
	t.PaddedBytes = sample.Product(t.Precision.Complex().Size(), halfSpectrum(t.N)...)
	t.Out = slices.Clone(t.N)
	t.OutType = t.Precision.Real()
	return nil
}
