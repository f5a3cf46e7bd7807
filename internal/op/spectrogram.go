package op

import (
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/op/window"
)

// spectrogram equals scipy.signal.spectrogram, as [frames, bins]: the power spectrum of each frame.
var spectrogram = Operation{
	Name: "spectrogram",
	Params: []param.Use{
		windowName.Default(window.Window{Name: "tukey", Parameter: 0.25}),
		FrameLength.Default(defaultFrameLength),
		noverlap.Derived("an eighth"),
		nfft.Optional(),
		Detrend.Default("constant"),
		scaling.Default(density),
		Span.Optional(),
	},
	After:   stepsOnBins,
	Shape:   spectrogramShape,
	Axes:    frameAndBinAxes,
	Work:    framesWork,
	Merge:   always(Concatenate),
	Program: spectrogramProgram,
}

func spectrogramShape(t *Task) error {
	if err := t.keepPower(); err != nil {
		return err
	}
	bins, err := t.setFrames(framing{overlapDivisor: 8, shrink: true})
	t.Out = []int{t.Grid.Count, bins}
	t.OutType = t.Precision.Real()
	return err
}

// spectrogramProgram leaves the squaring to the step value, which keepPower has set.
func spectrogramProgram(t *Task, b *program.Builder) (program.Value, error) {
	b.Begin(t.Precision, t.N[0], t.Grid)
	spectrum, err := addScaledSpectrum(t, b, program.Input)
	return spectrum.Value, err
}
