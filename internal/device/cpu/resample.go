package cpu

import "github.com/fftq/fftq/internal/device"

func (w *workspace[T]) resample(s device.Resample) rowStep {
	phases := device.View[T](s.Phases.Data)
	// filter sets every stride-th number of dst from real samples.
	filter := func(dst, samples []T, stride int) {
		first, phase := 0, s.Offset
		for i := 0; i < len(dst); i += stride {
			dst[i] = T(w.kernels.Dot(samples[first:][:s.Taps], phases[phase*s.Taps:]))
			phase += s.Down
			first += phase / s.Up
			phase %= s.Up
		}
	}

	src := w.program.Buffers[s.Src]
	if !src.Complex {
		return func(int) { filter(w.buffers[s.Dst], w.buffers[s.Src], 1) }
	}
	// The taps are real, so each part of the samples is filtered by itself.
	length := src.Shape.Points()
	w.scratchLen = max(w.scratchLen, 2*length)
	return func(int) {
		re, im, samples := w.scratch[:length], w.scratch[length:][:length], w.buffers[s.Src]
		for i := range re {
			re[i], im[i] = samples[2*i], samples[2*i+1]
		}
		filter(w.buffers[s.Dst], re, 2)
		filter(w.buffers[s.Dst][1:], im, 2)
	}
}
