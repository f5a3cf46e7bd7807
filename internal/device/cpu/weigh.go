package cpu

import "github.com/fftq/fftq/internal/device"

// weightedSum adds up Σ weight·x and Σ |x|² from the sums of blocks.
type weightedSum struct {
	re, im kahan
	energy float64
}

func (t *weightedSum) add(re, im, energy float64) {
	t.re.add(re)
	t.im.add(im)
	t.energy += energy
}

func (t *weightedSum) sum() complex128 { return complex(t.re.sum, t.im.sum) }

func (w *workspace[T]) weigh(s device.Weigh) rowStep {
	return func(_ int, sums *device.Sums) {
		out := weighted(w.buffers[s.Out], s.OutWeights)
		w.balance(&s, &out, sums)
	}
}

// balance finishes a Weigh whose output has been weighed.
func (w *workspace[T]) balance(s *device.Weigh, out *weightedSum, sums *device.Sums) {
	b := &sums.Balances[s.Balance]
	b.Miss, b.OutEnergy = out.sum(), out.energy
	if s.InWeights == nil {
		return
	}
	in := weighted(w.buffers[s.In], s.InWeights)
	b.Miss, b.InEnergy = b.Miss-in.sum(), in.energy
}

// weighted takes x as complex if it has as many numbers as the weights.
func weighted[T device.Float](x []T, table *device.Table) (total weightedSum) {
	weights := pairsOf(device.View[float64](table.Data))
	isComplex := 2*len(weights) == len(x)
	for k := 0; k < len(x); k += block {
		if part := x[k:min(k+block, len(x))]; isComplex {
			total.add(weighComplex(pairsOf(part), weights[k/2:]))
		} else {
			total.add(weighReal(part, weights[k:]))
		}
	}
	return total
}

func weighComplex[T device.Float](x []pair[T], weights []pair[float64]) (re, im, energy float64) {
	weights = weights[:len(x)]
	for i, v := range x {
		a, b, w := float64(v.a), float64(v.b), weights[i]
		re += a*w.a - b*w.b
		im += a*w.b + b*w.a
		energy += a*a + b*b
	}
	return re, im, energy
}

func weighReal[T device.Float](x []T, weights []pair[float64]) (re, im, energy float64) {
	weights = weights[:len(x)]
	for i, v := range x {
		a, w := float64(v), weights[i]
		re += a * w.a
		im += a * w.b
		energy += a * a
	}
	return re, im, energy
}
