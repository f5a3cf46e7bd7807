package cpu

import (
	"math"

	"github.com/fftq/fftq/internal/device"
)

// factors returns two numbers whose product, which may be out of range, is unit to the power of units.
func factors(unit float64, units int) (first, second float64) {
	switch units {
	case 0:
		return 1, 1
	case 1:
		return unit, 1
	}
	return unit, unit
}

func (w *workspace[T]) store(s device.Store) rowStep {
	output := device.View[T](w.Output)
	return func(row int, sums *device.Sums) {
		src := w.buffers[s.Src]
		dst := output[row*len(src):][:len(src)]
		first, second := factors(sums.Unit, s.Units)
		switch {
		case s.Decibels != 0:
			gain := math.Log10(s.Scale) + math.Log10(first) + math.Log10(second)
			for i, v := range src {
				dst[i] = T(max(s.Floor, s.Decibels*(math.Log10(max(float64(v), 0))+gain)))
			}
		case first == 1 && s.Scale == 1:
			copy(dst, src)
		default:
			for i, v := range src {
				dst[i] = T(float64(v) * s.Scale * first * second)
			}
		}
		// Only a factor above 1 can take a finite row out of range.
		sums.BadOutput = sums.BadInput || max(first, s.Scale) > 1 && !allFinite(dst)
	}
}

func (w *workspace[T]) reduce(s device.Reduce) rowStep {
	output := device.View[float64](w.Output)
	clear(output)
	return func(row int, sums *device.Sums) {
		src := w.buffers[s.Src]
		dst, unit := output[row/w.Frames.Count*len(src):][:len(src)], sums.Unit
		for i, v := range src {
			if x := float64(v) * s.Scale * unit * unit; s.Max {
				dst[i] = max(dst[i], x)
			} else {
				dst[i] += x
			}
		}
	}
}

func allFinite[T device.Float](x []T) bool {
	for _, v := range x {
		if !device.Finite(float64(v)) {
			return false
		}
	}
	return true
}
