package cpu

import (
	"math"

	"github.com/fftq/fftq/internal/device"
)

// The largest squared difference is kept as its bits. For numbers that are not
// negative, the bits have the same order, and the maximum of integers needs no branch.

func (w *workspace[T]) compare(s device.Compare) rowStep {
	buffer := w.program.Buffers[s.Want]
	residuals := w.launch.Residuals[s.Index]
	return func(row int) {
		got, want := w.buffers[s.Got], w.buffers[s.Want]
		var r device.Residual
		switch {
		case !buffer.Complex:
			r = compareReal(got, want, s.Scale)
		case s.HalfOf == 0:
			compareComplex(&r, pairsOf(got), pairsOf(want), s.Scale, 1)
		default:
			r = compareHalves(pairsOf(got), pairsOf(want), s.Scale, s.HalfOf)
		}
		residuals[row] = r
	}
}

// compareHalves compares half spectra, line by line along the last axis.
func compareHalves[T device.Float](got, want []pair[T], scale float64, halfOf int) device.Residual {
	var r device.Residual
	length := halfOf/2 + 1
	end := mirroredEnd(halfOf)
	for len(want) > 0 {
		compareComplex(&r, got[:1], want[:1], scale, 1)
		compareComplex(&r, got[1:end], want[1:end], scale, 2)
		compareComplex(&r, got[end:length], want[end:length], scale, 1)
		got, want = got[length:], want[length:]
	}
	return r
}

// mirroredEnd returns the end of the bins, from bin 1 on, whose mirror images a half spectrum leaves out.
func mirroredEnd(halfOf int) int { return (halfOf + 1) / 2 }

func compareReal[T device.Float](got, want []T, scale float64) device.Residual {
	var energy, squares float64
	var worst uint64
	got = got[:len(want)]
	for i, v := range want {
		x := float64(v)
		d := float64(got[i])*scale - x
		d *= d
		energy += x * x
		squares += d
		worst = max(worst, math.Float64bits(d))
	}
	return device.Residual{Energy: energy, Squares: squares, Worst: math.Float64frombits(worst)}
}

// compareComplex adds to r, and counts each element weight times.
func compareComplex[T device.Float](r *device.Residual, got, want []pair[T], scale, weight float64) {
	var energy, squares float64
	worst := math.Float64bits(r.Worst)
	got = got[:len(want)]
	for i, v := range want {
		re, im := float64(v.a), float64(v.b)
		dre, dim := float64(got[i].a)*scale-re, float64(got[i].b)*scale-im
		d := dre*dre + dim*dim
		energy += re*re + im*im
		squares += d
		worst = max(worst, math.Float64bits(d))
	}
	r.Energy += weight * energy
	r.Squares += weight * squares
	r.Worst = math.Float64frombits(worst)
}
