package cpu

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/kernels"
)

func (w *workspace[T]) store(s device.Store) rowStep {
	output := device.View[T](w.launch.Outputs[s.Output])
	return func(row int) {
		src := w.buffers[s.Src]
		dst := output[row*len(src):][:len(src)]
		f := w.factors(s.Scale, s.Rescale, row)
		switch {
		case s.Decibels != 0:
			gain := math.Log10(f.Scale) + math.Log10(f.First) + math.Log10(f.Second)
			w.kernels.Decibels(dst, src, s.Decibels, gain, s.Floor)
		case f.Scale == 1 && f.First == 1 && f.Second == 1:
			copy(dst, src)
		default:
			w.kernels.Scale(dst, src, f)
		}
		// Only a factor above 1 can take a finite row out of range.
		mayOverflow := max(f.Scale, f.First, f.Second) > 1 || !w.inputsAreFinite(row)
		if mayOverflow && !w.kernels.AllFinite(dst) {
			w.launch.Overflowed[row] = true
		}
	}
}

// factors returns what an output step multiplies a row by.
func (w *workspace[T]) factors(scale float64, rescale device.Rescale, row int) kernels.Factors {
	first, second := rescale.Factors(w.launch.Scales, row)
	return kernels.Factors{Scale: scale, First: first, Second: second}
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
	combine := w.kernels.AddScaled
	if s.Max {
		combine = w.kernels.MaxScaled
	}
	return func(row int) { combine(totalsOf(row), w.buffers[s.Src], w.factors(s.Scale, s.Rescale, row)) }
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
		w.kernels.AddScaled(output[array*extent.Count+frame*hop:], w.buffers[s.Src], w.factors(s.Scale, s.Rescale, row))
	}
}
