package cpu

import (
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/fftq/fftq/internal/device"
)

func (w *workspace[T]) multiply(s device.Multiply) rowStep {
	by := device.View[T](s.By.Data)
	return func(int, *device.Sums) {
		dst, src := w.buffers[s.Dst][:len(by)], w.buffers[s.Src][:len(by)]
		for i := 1; i < len(by); i += 2 {
			a, b, c, d := src[i-1], src[i], by[i-1], by[i]
			dst[i-1], dst[i] = a*c-b*d, a*d+b*c
		}
	}
}

// block is the most numbers in one running sum.
const block = 128

func (w *workspace[T]) product(s device.Product) rowStep {
	matrix := device.View[T](s.Matrix.Data)
	dot, ok := any(gonum.Implementation{}.Sdot).(func(int, []T, int, []T, int) T)
	if !ok {
		dot = any(gonum.Implementation{}.Ddot).(func(int, []T, int, []T, int) T)
	}
	return func(int, *device.Sums) {
		dst, src := w.buffers[s.Dst], w.buffers[s.Src]
		for i := range dst {
			var total kahan
			for k := 0; k < len(src); k += block {
				total.add(float64(dot(min(block, len(src)-k), src[k:], 1, matrix[i*len(src)+k:], 1)))
			}
			dst[i] = T(total.sum)
		}
	}
}

// kahan is a sum that carries what rounding drops.
type kahan struct{ sum, excess float64 }

func (k *kahan) add(v float64) {
	v -= k.excess
	next := k.sum + v
	k.sum, k.excess = next, next-k.sum-v
}
