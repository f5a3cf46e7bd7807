package op

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/op/window"
	"github.com/fftq/fftq/internal/sample"
)

// spectrogram equals scipy.signal.spectrogram, as [frames, bins]: the power spectrum of each frame.
// With Integrate, each row is the average of a group of frames.
var spectrogram = Operation{
	Name: "spectrogram",
	Params: []param.Use{
		WindowName.Default(window.Window{Name: "tukey", Parameter: 0.25}),
		WindowValues.Optional(),
		FrameLength.Default(defaultFrameLength),
		noverlap.Derived("an eighth"),
		nfft.Optional(),
		Detrend.Default("constant"),
		scaling.Default(density),
		Integrate.Optional(),
		Average.Derived(meanAverage),
		Span.Optional(),
	},
	After:   stepsOnBins,
	Shape:   spectrogramShape,
	Axes:    frameAndBinAxes,
	Work:    framesWork,
	Merge:   spectrogramMerge,
	Program: spectrogramProgram,
}

// Integrate is the time that each row of a spectrogram stands for. It is rounded to whole frames.
var Integrate = param.New(param.Spec{
	Key: "integrate", Kind: param.Seconds,
	Group: spectraGroup, Placeholder: "TIME", Help: "Average this much time of frames into each row",
}, between("integrate", "a time", 1e-100, 1e100))

func spectrogramShape(t *Task) error {
	bins, err := t.setFrames(framing{overlapDivisor: 8, shrink: true})
	if err != nil {
		return err
	}
	if err := t.setGroup(); err != nil {
		return err
	}
	t.Out = []int{divideUp(t.Grid.Count, max(1, t.Group)), bins}
	t.OutType = t.Precision.Real()
	if t.Group > 0 {
		const copies = 3 // the sums, and the host's two
		t.InterimBytes = sample.Product(copies*sample.Float64.Size(), t.Out...)
	}
	return t.setPowerOrAmplitude(bins)
}

func (t *Task) setGroup() error {
	p := t.Params
	if !Integrate.In(p) {
		if Average.In(p) {
			return badJob("spectrogram takes average only with integrate, which says how much time each row has")
		}
		if scaling.Of(p) == amplitude { // an amplitude is taken of an average, which here has one frame
			t.Group = 1
		}
		return nil
	}
	Average.Fill(p, meanAverage)
	frames := math.Round(Integrate.Of(p) * t.rate() / float64(t.Grid.Hop))
	t.Group = int(min(max(frames, 1), maxLength))
	return t.allowAverages("a spectrogram's rows are reduced as the frames pass", meanAverage, maxAverage)
}

func spectrogramMerge(t *Task) Merge {
	if t.Group == 0 {
		return Concatenate
	}
	return averageMerge(t)
}

func spectrogramProgram(t *Task, b *program.Builder) (program.Value, error) {
	if t.Group > 0 {
		return psdProgram(t, b)
	}
	b.Begin(t.Precision, t.N[0], t.Grid)
	spectrum, err := addScaledSpectrum(t, b, program.Input)
	if err != nil {
		return program.Value{}, err
	}
	return b.Take(device.Power, spectrum.Value), nil
}
