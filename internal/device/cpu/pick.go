package cpu

import (
	"math"

	"github.com/fftq/fftq/internal/device"
)

func (w *workspace[T]) pick(s device.Pick) rowStep {
	from, to := w.program.Buffers[s.Src], w.program.Buffers[s.Dst]
	shape := from.Shape
	srcParts, dstParts := partsOf(from.Complex), partsOf(to.Complex)
	srcLine, dstLine := shape[2]*srcParts, to.Shape[2]*dstParts
	doubledEnd := 0
	if s.Value == device.Power {
		doubledEnd = mirroredEnd(s.HalfOf)
	}

	// source returns the index in Src of the element that comes i-th along an axis.
	source := func(i, axis int) int {
		if s.Shift {
			return (i + (shape[axis]+1)/2) % shape[axis]
		}
		return i
	}
	// pickRun fills dst from neighbouring elements of a line, from element first on.
	pickRun := func(dst, line []T, first int) {
		count := len(dst) / dstParts
		values(dst, line[first*srcParts:][:count*srcParts], s.Value)
		for bin := max(first, 1); bin < min(first+count, doubledEnd); bin++ {
			dst[bin-first] *= 2
		}
	}
	// A shifted line may wrap around, and is then two runs.
	first := source(s.First, 2)
	wrap := min(dstLine, (shape[2]-first)*dstParts)

	return func(int) {
		dst, src := w.buffers[s.Dst], w.buffers[s.Src]
		for i := range shape[0] {
			for j := range shape[1] {
				line := src[(source(i, 0)*shape[1]+source(j, 1))*srcLine:][:srcLine]
				pickRun(dst[:wrap], line, first)
				if wrap < dstLine {
					pickRun(dst[wrap:dstLine], line, 0)
				}
				dst = dst[dstLine:]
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
				dst[i] = T(math.Atan2(positiveZero(im), positiveZero(re)))
			}
		}
	}
}

// positiveZero turns −0 into 0, so that the phase of a real number is 0 or π on every device.
func positiveZero(x float64) float64 {
	if x == 0 {
		return 0
	}
	return x
}
