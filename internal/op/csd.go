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
	Params:  crossParams,
	After:   stepsOnBins,
	Paired:  []Input{reference},
	Shape:   csdShape,
	Axes:    binAxes,
	Work:    crossWork,
	Merge:   averageMerge,
	Program: csdProgram,
}

var reference = Input{
	Name: "reference",
	Channel: param.New[int](param.Spec{
		Key: "reference", Kind: param.Channel,
		Group: spectraGroup, Placeholder: "N|all|FILE", Help: "What every channel is compared with: a channel, from 1; each in turn; or a recording",
	}, nil),
}

// crossParams are the parameters of the operations that compare each channel with a reference.
var crossParams = append(slices.Clone(welchParams), reference.Channel.Derived("the first"))

func crossWork(t *Task) float64 { return 2 * framesWork(t) }

func csdShape(t *Task) error {
	if err := t.allowAverages("csd is complex", meanAverage, medianAverage); err != nil {
		return err
	}
	switch {
	case value.Of(t.Params) == powerValue:
		return badJob("csd is a product of two spectra already, so value cannot be power; use magnitude")
	case scaling.Of(t.Params) == amplitude:
		return badJob("csd is a product of two spectra, so scaling cannot be amplitude; use spectrum")
	}
	t.setPower("Cross spectral density")
	bins, err := t.setFrames(welchFraming)
	t.setAverage(bins, true)
	return err
}

func csdProgram(t *Task, b *program.Builder) (program.Value, error) {
	ref, channel, err := addSpectraOfPair(t, b)
	if err != nil {
		return program.Value{}, err
	}
	return addAverage(t, b, addCrossTerm(t, b, ref, channel)), nil
}

// addSpectraOfPair begins the stage that transforms the frames of a channel and of its reference.
func addSpectraOfPair(t *Task, b *program.Builder) (ref, channel frameSpectrum, err error) {
	b.Begin(t.Precision, t.N[0], t.Grid)
	if channel, err = addScaledSpectrum(t, b, program.Input); err != nil {
		return ref, channel, err
	}
	ref, err = addScaledSpectrum(t, b, reference.Name)
	return ref, channel, err
}

// addCrossTerm multiplies the two spectra.
func addCrossTerm(t *Task, b *program.Builder, ref, channel frameSpectrum) frameTerm {
	shape := b.Buffer(channel.Ref).Shape
	cross := frameTerm{Value: program.ProductOf(ref.Value, channel.Value)}
	cross.Ref = b.NewBuffer(shape, true)
	b.Add(device.Cross{Dst: cross.Ref, Left: ref.Ref, Right: channel.Ref, HalfOf: channel.HalfOf})
	if !t.Checksum {
		return cross
	}

	weights := crossWeights(b.Constants, shape.Points(), channel.HalfOf)
	index := b.MeasureProducts(ref.Ref, channel.Ref, weights.In)
	if t.Merge == Median { // there is no sum over the frames to check
		b.CheckProducts(cross.Ref, weights.Out, index)
	}
	cross.check.Cross = &program.CrossSum{Checksum: index, Weights: program.Doubles(weights.Out)}
	return cross
}

// crossWeights check the product, the doubling of a half spectrum's bins, and the
// average. In weights the products of the two spectra, and Out weights the average.
func crossWeights(constants *program.Constants, bins, halfOf int) program.Weights {
	type key struct{ bins, halfOf int }
	weights, _ := program.Remember(constants, key{bins, halfOf}, func() (program.Weights, int, error) { // it never fails
		out := program.RandomPhases(bins)
		in := slices.Clone(out)
		program.DoubleMirrored(in, halfOf)
		w := program.Weights{In: device.ConstantOf(in), Out: device.ConstantOf(out)}
		return w, w.Bytes(), nil
	})
	return weights
}
