package cpu

import (
	"math"

	"github.com/fftq/fftq/internal/device"
)

func (w *workspace[T]) store(s device.Store) rowStep {
	output := device.View[T](w.launch.Outputs[s.Output])
	return func(row int) {
		src := w.buffers[s.Src]
		dst := output[row*len(src):][:len(src)]
		first, second := s.Rescale.Factors(w.launch.Scales, row)
		switch {
		case s.Decibels != 0:
			gain := math.Log10(s.Scale) + math.Log10(first) + math.Log10(second)
			for i, v := range src {
				dst[i] = T(max(s.Floor, s.Decibels*(math.Log10(max(float64(v), 0))+gain)))
			}
		case first == 1 && second == 1 && s.Scale == 1:
			copy(dst, src)
		default:
			for i, v := range src {
				dst[i] = T(float64(v) * s.Scale * first * second)
			}
		}
		// Only a factor above 1 can take a finite row out of range.
		mayOverflow := max(first, second, s.Scale) > 1 || !w.inputsAreFinite(row)
		if mayOverflow && !allFinite(dst) {
			w.launch.Overflowed[row] = true
		}
	}
}

func (w *workspace[T]) inputsAreFinite(row int) bool {
	for _, scales := range w.launch.Scales {
		if scales[row].NotFinite {
			return false
		}
	}
	return true
}

func (w *workspace[T]) reduce(s device.Reduce) rowStep {
	totalsOf := w.reduceTotals(s)
	return func(row int) {
		dst, src := totalsOf(row), w.buffers[s.Src]
		first, second := s.Rescale.Factors(w.launch.Scales, row)
		if !s.Max {
			addScaled(dst, src, s.Scale, first, second)
			return
		}
		for i, v := range src {
			dst[i] = max(dst[i], float64(v)*s.Scale*first*second)
		}
	}
}

// reduceTotals clears the step's output. It returns a function that finds the numbers that a row goes into.
func (w *workspace[T]) reduceTotals(s device.Reduce) func(row int) []float64 {
	output := device.View[float64](w.launch.Outputs[s.Output])
	clear(output)
	f := w.launch.Frames
	extent := s.Extent(w.program, f)
	reals := w.program.Buffers[s.Src].Reals()
	return func(row int) []float64 {
		array, frame := row/f.RowsPerArray(), row%f.RowsPerArray()
		start := s.GroupOf(f.Position+frame)*reals - extent.First
		return output[array*extent.Count+start:][:reals]
	}
}

func (w *workspace[T]) overlapAdd(s device.OverlapAdd) rowStep {
	output := device.View[float64](w.launch.Outputs[s.Output])
	clear(output)
	f := w.launch.Frames
	extent := s.Extent(w.program, f)
	hop := s.Hop * partsOf(w.program.Buffers[s.Src].Complex)
	return func(row int) {
		array, frame := row/f.RowsPerArray(), row%f.RowsPerArray()
		first, second := s.Rescale.Factors(w.launch.Scales, row)
		addScaled(output[array*extent.Count+frame*hop:], w.buffers[s.Src], s.Scale, first, second)
	}
}

// addScaled adds src, times a scale and the factors of a Rescale, to the start of dst.
func addScaled[T device.Float](dst []float64, src []T, scale, first, second float64) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] += float64(v) * scale * first * second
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
