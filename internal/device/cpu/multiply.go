package cpu

import (
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

func (w *workspace[T]) multiply(s device.Multiply) rowStep {
	by := pairsOf(device.View[T](s.By.Data))
	return func(int) {
		dst := pairsOf(w.buffers[s.Dst])[:len(by)]
		src := pairsOf(w.buffers[s.Src])[:len(by)]
		for i, y := range by {
			x := src[i]
			dst[i] = pair[T]{x.a*y.a - x.b*y.b, x.a*y.b + x.b*y.a}
		}
	}
}

func (w *workspace[T]) cross(s device.Cross) rowStep {
	doubledEnd := mirroredEnd(s.HalfOf)
	return func(int) {
		dst := pairsOf(w.buffers[s.Dst])
		left := pairsOf(w.buffers[s.Left])[:len(dst)]
		right := pairsOf(w.buffers[s.Right])[:len(dst)]
		for i, x := range left {
			y := right[i]
			//nolint:unconvert // The conversions forbid a fused multiply-add, so that a buffer crossed with itself is exactly real.
			product := pair[T]{x.a*y.a + x.b*y.b, T(x.a*y.b) - T(x.b*y.a)}
			if i > 0 && i < doubledEnd {
				product = pair[T]{2 * product.a, 2 * product.b}
			}
			dst[i] = product
		}
	}
}

func (w *workspace[T]) matMul(s device.MatMul) rowStep {
	matrix := device.View[T](s.Matrix.Data)
	dot := dotProduct[T]()
	return func(int) {
		dst, src := w.buffers[s.Dst], w.buffers[s.Src]
		for i := range dst {
			var total sample.KahanSum
			for k := 0; k < len(src); k += block {
				count := min(block, len(src)-k)
				total.Add(float64(dot(count, src[k:], 1, matrix[i*len(src)+k:], 1)))
			}
			dst[i] = T(total.Sum)
		}
	}
}

// dotProduct returns the BLAS routine for T.
func dotProduct[T device.Float]() func(n int, x []T, xStride int, y []T, yStride int) T {
	var blas gonum.Implementation
	if dot, ok := any(blas.Sdot).(func(int, []T, int, []T, int) T); ok {
		return dot
	}
	return any(blas.Ddot).(func(int, []T, int, []T, int) T)
}
