package op

import (
	"math"
	"slices"

	"github.com/fftq/fftq/internal/op/param"
)

// transfer is the H1 estimate of the transfer function from the reference to every channel: their csd over the reference's psd.
var transfer = Operation{
	Name:    "transfer",
	Params:  append(slices.Clone(crossParams), WithCoherence.Optional()),
	After:   stepsOnBins,
	Paired:  []Input{reference},
	Shape:   transferShape,
	Axes:    transferAxes,
	Work:    crossWork,
	Merge:   always(Mean),
	Program: ratioProgram,
}

// WithCoherence makes the output [2, bins]: the transfer function, and then the coherence as a complex number.
// Where the coherence is 0/0 it is given as 0, so that it flags no array whose transfer function is good.
var WithCoherence = param.New[bool](param.Spec{Key: "with_coherence", Kind: param.Flag}, nil)

// CanAddCoherence reports whether the task would take WithCoherence. Its steps must only select bins.
func (t *Task) CanAddCoherence() bool {
	p := t.Params
	changesValues := t.takesValue(p) || filters.In(p) || Bands.In(p) || db.Of(p) || findsPeaks(p)
	return t.Op.Takes(WithCoherence.Key) && !changesValues
}

func transferShape(t *Task) error {
	t.Quantity = Quantity{IsRatio: true}
	if !WithCoherence.Of(t.Params) {
		return t.setRatio(true, 1, transferFunction)
	}
	if !t.CanAddCoherence() {
		return badJob("with_coherence takes no steps after it but shift, bins and band")
	}
	err := t.setRatio(true, 2, func(means crossMeans, output []float64) {
		transferFunction(means, output)
		second := output[len(output)/2:]
		clear(second)
		for bin := range means.bins() {
			if c := means.coherence(bin); !math.IsNaN(c) {
				second[2*bin] = c
			}
		}
	})
	t.Out = append([]int{2}, t.Out...)
	return err
}

func transferFunction(means crossMeans, output []float64) {
	for bin := range means.bins() {
		cross, power := means.cross(bin), means.referencePower(bin)
		output[2*bin], output[2*bin+1] = real(cross)/power, imag(cross)/power
	}
}

func transferAxes(t *Task, rate float64) []Axis {
	if WithCoherence.Of(t.Params) {
		return append([]Axis{Counting(Index, 2)}, binAxes(t, rate)...)
	}
	return binAxes(t, rate)
}
