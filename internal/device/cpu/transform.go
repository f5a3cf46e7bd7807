package cpu

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/fft"
	"github.com/fftq/fftq/internal/device/hostmem"
	"github.com/fftq/fftq/internal/sample"
)

type planKey struct {
	shape     device.Shape
	precision sample.Precision
	complex   bool
}

type plan[T device.Float] interface {
	Forward(dst, src, scratch []T)
	Backward(dst, src, scratch []T)
	ScratchLen() int
	Bytes() int
}

func (w *workspace[T]) planFor(d *Device, s device.Transform) plan[T] {
	p := w.program
	samples := p.Buffers[s.Src]
	if s.Inverse {
		samples = p.Buffers[s.Dst]
	}
	if key := (planKey{samples.Shape, p.Precision, samples.Complex}); key != w.lastKey {
		w.lastKey = key
		w.lastPlan = cachedPlan[T](d, key)
	}
	return w.lastPlan
}

func cachedPlan[T device.Float](d *Device, key planKey) plan[T] {
	samples := device.Buffer{Shape: key.shape, Complex: key.complex}
	found, _ := d.plans.Get(key, func() (any, int, error) {
		d.TrimPlans()
		needs := PlanMemory(samples, key.precision)
		hostmem.MakeRoom(needs.Tables + needs.Planning)

		var made plan[T]
		if samples.Complex {
			made = fft.NewComplex[T](samples.Shape.Axes(), d.level)
		} else {
			made = fft.NewReal[T](samples.Shape.Axes(), d.level)
		}
		const bookkeeping = 1 << 10
		return made, made.Bytes() + bookkeeping, nil
	})
	return found.(plan[T])
}

func (w *workspace[T]) transform(s device.Transform, p plan[T]) rowStep {
	w.scratchLen = max(w.scratchLen, p.ScratchLen())
	if s.Inverse {
		return func(int) { p.Backward(w.buffers[s.Dst], w.buffers[s.Src], w.scratch) }
	}
	return func(int) { p.Forward(w.buffers[s.Dst], w.buffers[s.Src], w.scratch) }
}
