package op

import (
	"slices"

	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
)

// stft gives the transform of each windowed frame, as [frames, bins]. It is neither detrended nor scaled
// unless the job asks. With both, it equals scipy.signal.spectrogram in the mode complex.
var stft = Operation{
	Name:    "stft",
	Params:  append(slices.Clone(stftParams), Detrend.Derived(NoDetrend), scaling.Derived("unscaled")),
	After:   stepsOnBins,
	Shape:   stftShape,
	Axes:    frameAndBinAxes,
	Work:    framesWork,
	Merge:   always(Concatenate),
	Program: stftProgram,
}

// stftParams are those that istft takes too.
var stftParams = []param.Use{
	WindowName.Default(hann),
	WindowValues.Optional(),
	FrameLength.Default(defaultFrameLength),
	noverlap.Derived("half"),
	nfft.Optional(),
	center.Optional(),
	Span.Optional(),
}

var center = param.New[bool](param.Spec{
	Key: "center", Kind: param.Flag,
	Group: spectraGroup, Help: "Reflect half a frame at each end",
}, nil)

func stftShape(t *Task) error {
	if scaling.Of(t.Params) == amplitude {
		return badJob("stft is complex, so scaling cannot be amplitude; use spectrogram")
	}
	bins, err := t.setFrames(framing{overlapDivisor: 2, center: center.Of(t.Params)})
	t.Out = []int{t.Grid.Count, bins}
	t.OutType = t.Precision.Complex()
	return err
}

func stftProgram(t *Task, b *program.Builder) (program.Value, error) {
	b.Begin(t.Precision, t.N[0], t.Grid)
	add := addSpectrum
	if scaling.In(t.Params) {
		add = addScaledSpectrum
	}
	spectrum, err := add(t, b, program.Input)
	spectrum.HalfOf = 0 // a power is the plain square of a bin, and is never doubled
	return spectrum.Value, err
}
