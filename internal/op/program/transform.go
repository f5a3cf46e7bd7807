package program

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/sample"
)

// Transform is an unscaled FFT, of any of the four kinds.
type Transform struct {
	N       device.Shape
	Inverse bool
	Real    bool // the signal is real, and so the spectrum is a half spectrum
}

// Buffers returns the forms of what the transform reads and of what it gives.
func (t Transform) Buffers() (in, out device.Buffer) {
	signal := device.Buffer{Shape: t.N, Complex: !t.Real}
	spectrum := device.Buffer{Shape: t.N, Complex: true}
	if t.Real {
		spectrum.Shape = t.N.Half()
	}
	if t.Inverse {
		return spectrum, signal
	}
	return signal, spectrum
}

// InputHalfOf is device.Load's HalfOf for the transform's input.
func (t Transform) InputHalfOf() int {
	if t.Real && t.Inverse {
		return t.N[2]
	}
	return 0
}

// NLogN returns the work of one transform.
func NLogN(points int) float64 { return float64(points) * max(1, math.Log2(float64(points))) }

// Transform adds the transform of x, which Load or Frame has read. It adds the round trip too, if the job asks for it.
func (b *Builder) Transform(t Transform, x Value) Value {
	in, out := t.Buffers()
	y := x
	y.Ref = b.NewBuffer(out.Shape, out.Complex)
	b.Add(device.Transform{Dst: y.Ref, Src: x.Ref, Inverse: t.Inverse})
	if !b.Roundtrip {
		return y
	}

	stage := b.Stage()
	back := b.NewBuffer(in.Shape, in.Complex)
	b.Add(
		device.Transform{Dst: back, Src: y.Ref, Inverse: !t.Inverse},
		device.Compare{Index: stage.Program.Comparisons, Got: back, Want: x.Ref, Scale: 1 / float64(t.N.Points()), HalfOf: t.InputHalfOf()},
	)
	stage.Program.Comparisons++
	stage.Roundtrips = append(stage.Roundtrips, x.Rescale.Inputs[0])
	return y
}

// Alone returns a program that does the transform and nothing else. It is for the engine's own needs, and is never judged.
func (t Transform) Alone(precision sample.Precision, roundtrip bool) *device.Program {
	b := &Builder{Roundtrip: roundtrip}
	b.Begin(precision, t.N.Points(), frames.Grid{})
	in, _ := t.Buffers()
	y := b.Transform(t, b.Load(Input, in, t.InputHalfOf()))
	b.Store(y, Decibels{})
	return b.Stage().Program
}
