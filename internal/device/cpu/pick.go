package cpu

import (
	"math"

	"github.com/fftq/fftq/internal/device"
)

func (w *workspace[T]) pick(s device.Pick) rowStep {
	from, to := w.Program.Buffers[s.Src], w.Program.Buffers[s.Dst]
	n, count, in, out := from.Shape, to.Shape[2], parts(from.Complex), parts(to.Complex)
	turned := func(i, length int) int {
		if s.Shift {
			return (i + (length+1)/2) % length
		}
		return i
	}
	return func(int, *device.Sums) {
		dst, src := w.buffers[s.Dst], w.buffers[s.Src]
		for i := range n[0] {
			for j := range n[1] {
				line := src[(turned(i, n[0])*n[1]+turned(j, n[1]))*n[2]*in:][:n[2]*in]
				// A shifted line is two runs.
				for k, left := turned(s.First, n[2]), count; left > 0; k = 0 {
					run := min(left, n[2]-k)
					values(dst[:run*out], line[k*in:][:run*in], s.Value)
					for bin := max(k, 1); bin < min(k+run, (s.HalfOf+1)/2); bin++ {
						dst[bin-k] *= 2
					}
					dst, left = dst[run*out:], left-run
				}
			}
		}
	}
}

// values fills dst, which is real unless the value is Same.
func values[T device.Float](dst, src []T, value device.Value) {
	isComplex := len(src) > len(dst)
	switch {
	case value == device.Same:
		copy(dst, src)
	case value == device.Power && isComplex:
		for i := range dst {
			dst[i] = src[2*i]*src[2*i] + src[2*i+1]*src[2*i+1]
		}
	default:
		for i := range dst {
			re, im := float64(src[i]), 0.0
			if isComplex {
				re, im = float64(src[2*i]), float64(src[2*i+1])
			}
			switch value {
			case device.Power:
				dst[i] = T(re * re)
			case device.Magnitude:
				dst[i] = T(math.Sqrt(re*re + im*im))
			default:
				dst[i] = T(math.Atan2(unsigned(im), unsigned(re)))
			}
		}
	}
}

// unsigned turns −0 into 0, so that the phase of a real number is 0 or π on every device.
func unsigned(x float64) float64 {
	if x == 0 {
		return 0
	}
	return x
}
