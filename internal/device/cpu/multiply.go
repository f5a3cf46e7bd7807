package cpu

import "github.com/fftq/fftq/internal/device"

func (w *workspace[T]) multiply(s device.Multiply) rowStep {
	by := device.View[T](s.By.Data)
	return func(int) { w.kernels.Multiply(w.buffers[s.Dst], w.buffers[s.Src][:len(by)], by) }
}

func (w *workspace[T]) cross(s device.Cross) rowStep {
	runs := binRuns(0, w.program.Buffers[s.Dst].Shape.Points(), s.HalfOf)
	return func(int) {
		dst, left, right := w.buffers[s.Dst], w.buffers[s.Left], w.buffers[s.Right]
		for _, run := range runs {
			w.kernels.Cross(complexIn(dst, run), complexIn(left, run), complexIn(right, run), T(run.weight))
		}
	}
}

func (w *workspace[T]) matMul(s device.MatMul) rowStep {
	matrix := device.View[T](s.Matrix.Data)
	return func(int) {
		dst, src := w.buffers[s.Dst], w.buffers[s.Src]
		for i := range dst {
			dst[i] = T(w.kernels.Dot(src, matrix[i*len(src):]))
		}
	}
}
