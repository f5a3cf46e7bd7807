package op

import (
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
)

// stft gives the unscaled transform of each windowed frame, as [frames, bins].
var stft = Operation{
	Name:    "stft",
	Params:  stftParams,
	After:   stepsOnBins,
	Shape:   stftShape,
	Axes:    frameAndBinAxes,
	Work:    framesWork,
	Merge:   always(Concatenate),
	Program: stftProgram,
}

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
	bins, err := t.setFrames(framing{overlapDivisor: 2, center: center.Of(t.Params)})
	t.Out = []int{t.Grid.Count, bins}
	t.OutType = t.Precision.Complex()
	return err
}

func stftProgram(t *Task, b *program.Builder) (program.Value, error) {
	b.Begin(t.Precision, t.N[0], t.Grid)
	spectrum, err := addSpectrum(t, b, program.Input)
	return spectrum.Value, err
}
