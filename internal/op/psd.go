package op

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
)

// psd equals scipy.signal.welch: the mean of the frames' power spectra. It can also take their maximum.
var psd = Operation{
	Name:    "psd",
	Params:  welchParams,
	After:   stepsOnBins,
	Shape:   psdShape,
	Axes:    binAxes,
	Work:    framesWork,
	Merge:   averageMerge,
	Program: psdProgram,
}

// welchParams are the parameters of Welch's method.
var welchParams = []param.Use{
	windowName.Default(hann),
	FrameLength.Default(defaultFrameLength),
	noverlap.Derived("half"),
	nfft.Optional(),
	Detrend.Default("constant"),
	scaling.Default(density),
	Average.Default(meanAverage),
	Span.Optional(),
}

var welchFraming = framing{overlapDivisor: 2, shrink: true}

func psdShape(t *Task) error {
	if err := t.keepPower(); err != nil {
		return err
	}
	bins, err := t.setFrames(welchFraming)
	t.Out = []int{bins}
	t.OutType = t.averagePrecision().Real()
	return err
}

func psdProgram(t *Task, b *program.Builder) (program.Value, error) {
	b.Begin(t.Precision, t.N[0], t.Grid)
	spectrum, err := addScaledSpectrum(t, b, program.Input)
	if err != nil {
		return program.Value{}, err
	}
	power := productOf(spectrum.Value, spectrum.Value)
	power.Ref = b.NewBuffer(b.Buffer(spectrum.Ref).Shape, false)
	b.Add(device.Pick{Dst: power.Ref, Src: spectrum.Ref, Value: device.Power, HalfOf: spectrum.HalfOf})

	var sum program.Sum
	if t.Checksum {
		sum.Parseval = &program.Parseval{Checksum: spectrum.checksum, Points: t.N[0]}
	}
	return addAverage(t, b, power, sum), nil
}
