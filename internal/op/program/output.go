package program

import "github.com/fftq/fftq/internal/device"

// This file adds the steps that lead from a row's values to a stage's output, each with its check.

// Take returns the magnitude, the power or the phase of each element.
func (b *Builder) Take(value device.Value, v Value) Value {
	step := device.Pick{Dst: b.NewBuffer(b.Buffer(v.Ref).Shape, false), Src: v.Ref, Value: value}
	switch value {
	case device.Power:
		step.HalfOf = v.HalfOf
		v = ProductOf(v, v)
	case device.Phase:
		v = Value{Scale: 1} // an angle does not depend on any scale
	}
	b.Add(step)
	b.checkValue(step)
	v.Ref = step.Dst
	return v
}

// ProductOf returns the scaling of a product of two spectra. The caller sets its buffer.
func ProductOf(left, right Value) Value {
	return Value{
		Scale:   left.Scale * right.Scale,
		Rescale: device.ByScaleOf(left.Rescale.Inputs[0], right.Rescale.Inputs[0]),
		IsPower: true,
	}
}

// Select returns count elements along the last axis, from element first on. With shift, it first applies numpy.fft.fftshift.
func (b *Builder) Select(v Value, shift bool, first, count int) Value {
	form := b.Buffer(v.Ref)
	form.Shape[2] = count
	step := device.Pick{Dst: b.NewBuffer(form.Shape, form.Complex), Src: v.Ref, Shift: shift, First: first}
	b.Add(step)
	b.checkSelection(step)
	v.Ref = step.Dst
	return v
}

// Decibels says how Store takes them. The zero value takes none.
type Decibels struct {
	PerDecade, Floor float64
	Signed           bool // some values may be negative
}

// Store writes each row to the stage's first output.
func (b *Builder) Store(v Value, db Decibels) {
	step := device.Store{Src: v.Ref, Scale: v.Scale, Rescale: v.Rescale, Decibels: db.PerDecade, Floor: db.Floor}
	b.checkStore(step, db.Signed)
	b.Add(step)
}
