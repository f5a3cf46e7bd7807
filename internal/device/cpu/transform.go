package cpu

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/fft"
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

func planFor[T device.Float](d *Device, p *device.Program, s device.Transform) plan[T] {
	samples := p.Buffers[s.Src]
	if s.Inverse {
		samples = p.Buffers[s.Dst]
	}
	found, _ := d.plans.Get(planKey{samples.Shape, p.Precision, samples.Complex}, func() (any, int, error) {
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
