package op

import (
	"math"
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// This file has what fft, ifft, rfft and irfft have in common.

// The norms, as in NumPy.
const (
	backward = "backward"
	ortho    = "ortho"
	forward  = "forward"
)

// setLengths checks the job's n, or else makes the given lengths the task's N.
func (t *Task) setLengths(byDefault []int) error {
	switch {
	case t.N == nil && slices.Min(byDefault) < 1:
		return badJob("arrays of shape %v give a transform of no points; send longer ones, or give n", t.In)
	case t.N == nil:
		t.N = slices.Clone(byDefault)
	case len(t.N) != t.Rank:
		return badJob("n has %d lengths; rank %d needs %d", len(t.N), t.Rank, t.Rank)
	case slices.Min(t.N) < 1:
		return badJob("n is %v; every length must be at least 1", t.N)
	}
	t.PaddedBytes = sample.Product(t.Precision.Real().Size(), t.N...)
	return nil
}

// halfSpectrum returns the shape of the spectrum of real data.
func halfSpectrum(n []int) []int {
	half := slices.Clone(n)
	last := len(n) - 1
	half[last] = n[last]/2 + 1
	return half
}

// complexShape is the Shape of fft and ifft.
func complexShape(t *Task) error {
	if err := t.setLengths(t.In); err != nil {
		return err
	}
	t.Out = slices.Clone(t.N)
	t.OutType = t.Precision.Complex()
	return nil
}

// spectrumAxes returns the axes of a forward transform. Only the last has the rate.
func spectrumAxes(n []int, rate float64, twoSided bool) []Axis {
	var axes []Axis
	last := len(n) - 1
	for _, length := range n[:last] {
		axes = append(axes, frequencies(length, 0, true))
	}
	return append(axes, frequencies(n[last], rate, twoSided))
}

// signalAxes is the Axes of an inverse transform.
func signalAxes(t *Task, rate float64) []Axis {
	var axes []Axis
	last := len(t.N) - 1
	for _, length := range t.N[:last] {
		axes = append(axes, Counting(Index, length))
	}
	return append(axes, sampleTimes(t.N[last], rate))
}

// transformWork is the work of one transform of the task's lengths, and of its round trip.
func transformWork(t *Task) float64 {
	work := program.NLogN(sample.Product(1, t.N...))
	if t.Roundtrip {
		return 2 * work
	}
	return work
}

// normScale returns what a norm multiplies an unscaled transform by.
func normScale(norm string, transform program.Transform) float64 {
	points := float64(transform.N.Points())
	if norm == ortho {
		return 1 / math.Sqrt(points)
	}
	if transform.Inverse != (norm == forward) {
		return 1 / points
	}
	return 1
}

// transformProgram returns the Program of a plain transform. It fills in the transform's lengths.
func transformProgram(kind program.Transform) func(*Task, *program.Builder) (program.Value, error) {
	return func(t *Task, b *program.Builder) (program.Value, error) {
		transform := kind
		transform.N = device.ShapeOf(t.N...)
		in, _ := transform.Buffers()

		b.Begin(t.Precision, transform.N.Points(), frames.Grid{})
		x := b.Load(program.Input, in, transform.InputHalfOf())
		y := b.Transform(transform, x)
		y.Scale *= normScale(t.Norm, transform)
		return y, checkTransform(t, b, transform, y)
	}
}

// checkTransform adds the checksum of a plain transform, whose input is summed on the host.
func checkTransform(t *Task, b *program.Builder, transform program.Transform, y program.Value) error {
	if !t.Checksum {
		return nil
	}
	weights, err := b.Constants.Weights(transform)
	if err != nil {
		return err
	}
	in, _ := transform.Buffers()
	input := program.HostSum{Shape: in.Shape, HalfOf: transform.InputHalfOf(), Weights: program.Doubles(weights.In)}
	if t.hasStepsAfter() {
		// The transform's own output never reaches the host, so the device sums it.
		b.AddChecksum(device.Checksum{Out: y.Ref, OutWeights: weights.Out}, program.Checksum{Host: &input})
		return nil
	}
	stage := b.Stage()
	stage.EndToEnd = &program.EndToEnd{In: input, OutWeights: program.Doubles(weights.Out), Scale: y.Scale}
	stage.Program.Hashed = false // the checksum covers the output's way back
	return nil
}
