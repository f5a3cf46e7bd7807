package op

import (
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
)

// csd equals scipy.signal.csd(reference, channel) for every channel: the mean over
// the frames of conj(R)·X, where R is the reference's spectrum and X is the channel's.
var csd = Operation{
	Name:    "csd",
	Params:  append(slices.Clone(welchParams), reference.Channel.Derived("the first")),
	After:   stepsOnBins,
	Paired:  []Input{reference},
	Shape:   csdShape,
	Axes:    binAxes,
	Work:    func(t *Task) float64 { return 2 * framesWork(t) },
	Merge:   always(Mean),
	Program: csdProgram,
}

var reference = Input{
	Name: "reference",
	Channel: param.New[int](param.Spec{
		Key: "reference", Kind: param.Count,
		Group: spectraGroup, Placeholder: "N", Help: "The channel that every channel is compared with, from 1",
	}, nil),
}

func csdShape(t *Task) error {
	if average := Average.Of(t.Params); average != meanAverage {
		return badJob("csd is complex, so average cannot be %s; use mean", average)
	}
	if value.Of(t.Params) == powerValue {
		return badJob("csd is a product of two spectra already, so value cannot be power; use magnitude")
	}
	t.setPower("Cross spectral density")
	bins, err := t.setFrames(welchFraming)
	t.Out = []int{bins}
	t.OutType = t.averagePrecision().Complex()
	return err
}

func csdProgram(t *Task, b *program.Builder) (program.Value, error) {
	b.Begin(t.Precision, t.N[0], t.Grid)
	channel, err := addScaledSpectrum(t, b, program.Input)
	if err != nil {
		return program.Value{}, err
	}
	ref, err := addScaledSpectrum(t, b, reference.Name)
	if err != nil {
		return program.Value{}, err
	}
	shape := b.Buffer(channel.Ref).Shape
	cross := productOf(ref.Value, channel.Value)
	cross.Ref = b.NewBuffer(shape, true)
	b.Add(device.Cross{Dst: cross.Ref, Left: ref.Ref, Right: channel.Ref, HalfOf: channel.HalfOf})

	var sum program.Sum
	if t.Checksum {
		weights := crossWeights(b.Constants, shape.Points(), channel.HalfOf)
		index := b.NewChecksumIndex()
		b.Add(device.CrossChecksum{Index: index, Left: ref.Ref, Right: channel.Ref, Weights: weights.In})
		sum.Cross = &program.CrossSum{Checksum: index, Weights: program.Doubles(weights.Out)}
	}
	return addAverage(t, b, cross, sum), nil
}

// crossWeights check the product, the doubling of a half spectrum's bins, and the
// average. In weights the products of the two spectra, and Out weights the average.
func crossWeights(constants *program.Constants, bins, halfOf int) program.Weights {
	type key struct{ bins, halfOf int }
	weights, _ := program.Remember(constants, key{bins, halfOf}, func() (program.Weights, int, error) { // it never fails
		out := program.RandomPhases(bins)
		in := slices.Clone(out)
		for bin := 1; 2*bin < halfOf; bin++ {
			in[2*bin] *= 2
			in[2*bin+1] *= 2
		}
		w := program.Weights{In: device.ConstantOf(in), Out: device.ConstantOf(out)}
		return w, w.Bytes(), nil
	})
	return weights
}
