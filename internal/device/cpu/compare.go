package cpu

import (
	"math"

	"github.com/fftq/fftq/internal/device"
)

// The largest miss is kept as its bits, which for numbers that are not negative
// have the same order. Integers have a maximum with no branch to mispredict.

func (w *workspace[T]) compare(s device.Compare) rowStep {
	buffer := w.Program.Buffers[s.Want]
	return func(_ int, sums *device.Sums) {
		got, want := w.buffers[s.Got], w.buffers[s.Want]
		switch {
		case !buffer.Complex:
			compareReal(got, want, s.Scale, sums)
		case s.HalfOf == 0:
			compareComplex(pairsOf(got), pairsOf(want), s.Scale, 1, sums)
		default:
			length, paired := buffer.Shape[2], (s.HalfOf+1)/2
			for got, want := pairsOf(got), pairsOf(want); len(want) > 0; got, want = got[length:], want[length:] {
				compareComplex(got[:1], want[:1], s.Scale, 1, sums)
				compareComplex(got[1:paired], want[1:paired], s.Scale, 2, sums)
				compareComplex(got[paired:length], want[paired:length], s.Scale, 1, sums)
			}
		}
	}
}

func compareReal[T device.Float](got, want []T, scale float64, sums *device.Sums) {
	var energy, miss float64
	var worst uint64
	got = got[:len(want)]
	for i, v := range want {
		x := float64(v)
		d := float64(got[i])*scale - x
		d *= d
		energy += x * x
		miss += d
		worst = max(worst, math.Float64bits(d))
	}
	sums.Energy, sums.Miss, sums.WorstMiss = energy, miss, math.Float64frombits(worst)
}

func compareComplex[T device.Float](got, want []pair[T], scale, weight float64, sums *device.Sums) {
	var energy, miss float64
	worst := math.Float64bits(sums.WorstMiss)
	got = got[:len(want)]
	for i, v := range want {
		re, im := float64(v.a), float64(v.b)
		dre, dim := float64(got[i].a)*scale-re, float64(got[i].b)*scale-im
		d := dre*dre + dim*dim
		energy += re*re + im*im
		miss += d
		worst = max(worst, math.Float64bits(d))
	}
	sums.Energy += weight * energy
	sums.Miss += weight * miss
	sums.WorstMiss = math.Float64frombits(worst)
}
