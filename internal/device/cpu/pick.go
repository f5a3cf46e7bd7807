package cpu

import (
	"math"

	"github.com/fftq/fftq/internal/device"
)

func (w *workspace[T]) pick(s device.Pick) rowStep {
	from, to := w.program.Buffers[s.Src], w.program.Buffers[s.Dst]
	shape := from.Shape
	srcParts, dstParts := partsOf(from.Complex), partsOf(to.Complex)
	srcLine := shape[2] * srcParts
	values := w.valuesOf(s.Value, from.Complex)

	// source returns the index in Src of the element that comes i-th along an axis.
	source := func(i, axis int) int {
		if s.Shift {
			return (i + (shape[axis]+1)/2) % shape[axis]
		}
		return i
	}
	// These are the elements to take from each line. A shifted line may wrap around.
	first := source(s.First, 2)
	end := first + to.Shape[2]
	runs := binRuns(first, min(end, shape[2]), s.HalfOf)
	if end > shape[2] {
		runs = append(runs, binRuns(0, end-shape[2], s.HalfOf)...)
	}

	return func(int) {
		dst, src := w.buffers[s.Dst], w.buffers[s.Src]
		for i := range shape[0] {
			for j := range shape[1] {
				line := src[(source(i, 0)*shape[1]+source(j, 1))*srcLine:][:srcLine]
				for _, run := range runs {
					numbers := (run.end - run.first) * dstParts
					values(dst[:numbers], line[run.first*srcParts:run.end*srcParts], T(run.weight))
					dst = dst[numbers:]
				}
			}
		}
	}
}

// valuesOf returns a function that fills dst, which is real unless the value is Same. Only a power of complex numbers takes the weight.
func (w *workspace[T]) valuesOf(value device.Value, isComplex bool) func(dst, src []T, weight T) {
	switch {
	case value == device.Same:
		return func(dst, src []T, _ T) { copy(dst, src) }
	case value == device.Power && isComplex:
		return w.kernels.Powers
	case value == device.Power:
		return func(dst, src []T, _ T) { w.kernels.Squares(dst, src) }
	case value == device.Magnitude && isComplex:
		return func(dst, src []T, _ T) { w.kernels.Magnitudes(dst, src) }
	case value == device.Magnitude:
		return func(dst, src []T, _ T) { w.kernels.Absolutes(dst, src) }
	}
	return func(dst, src []T, _ T) { phases(dst, src, isComplex) }
}

func phases[T device.Float](dst, src []T, isComplex bool) {
	for i := range dst {
		re, im := float64(src[i]), 0.0
		if isComplex {
			re, im = float64(src[2*i]), float64(src[2*i+1])
		}
		dst[i] = T(math.Atan2(positiveZero(im), positiveZero(re)))
	}
}

// positiveZero turns −0 into 0, so that the phase of a real number is 0 or π on every device.
func positiveZero(x float64) float64 {
	if x == 0 {
		return 0
	}
	return x
}
