package op

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
)

// psd equals scipy.signal.welch: the mean of the frames' power spectra. It can also take their maximum or their median.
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
	WindowName.Default(hann),
	WindowValues.Optional(),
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
	bins, err := t.setFrames(welchFraming)
	if err != nil {
		return err
	}
	t.setAverage(bins, false)
	return t.setPowerOrAmplitude(bins)
}

func psdProgram(t *Task, b *program.Builder) (program.Value, error) {
	b.Begin(t.Precision, t.N[0], t.Grid)
	spectrum, err := addScaledSpectrum(t, b, program.Input)
	if err != nil {
		return program.Value{}, err
	}
	if t.Merge == Median {
		return addAverage(t, b, frameTerm{Value: b.Take(device.Power, spectrum.Value)}), nil
	}
	return addAverage(t, b, addPowerTerm(t, b, spectrum)), nil
}

// addPowerTerm squares a spectrum for a mean or a maximum. Parseval's theorem checks both that and the reduction.
func addPowerTerm(t *Task, b *program.Builder, spectrum frameSpectrum) frameTerm {
	power := frameTerm{Value: program.ProductOf(spectrum.Value, spectrum.Value)}
	power.Ref = b.NewBuffer(b.Buffer(spectrum.Ref).Shape, false)
	b.Add(device.Pick{Dst: power.Ref, Src: spectrum.Ref, Value: device.Power, HalfOf: spectrum.HalfOf})
	if !t.Checksum {
		return power
	}
	power.check.Parseval = &program.Parseval{Index: spectrum.frameIndex, Points: t.N[0]}
	if t.Merge == Maximum {
		power.check.Parseval.Powers = new(b.Measure(power.Ref))
	}
	return power
}
