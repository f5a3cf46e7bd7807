package cpu

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// block is the most terms in a plain running sum. The blocks' sums are added with compensation.
const block = 128

// weightedSum adds up Σ weight·x and Σ |x|² from the sums of blocks.
type weightedSum struct {
	re, im sample.KahanSum
	energy float64
}

func (t *weightedSum) add(re, im, energy float64) {
	t.re.Add(re)
	t.im.Add(im)
	t.energy += energy
}

func (t *weightedSum) sum() complex128 { return complex(t.re.Sum, t.im.Sum) }

func weightsOf(c *device.Constant) []pair[float64] { return pairsOf(device.View[float64](c.Data)) }

func (w *workspace[T]) checksum(s device.Checksum) rowStep {
	return func(row int) {
		out := w.sumBuffer(s.Out, s.OutWeights)
		w.finishChecksum(&s, &out, row)
	}
}

// finishChecksum does the rest of a Checksum whose Out has been summed.
func (w *workspace[T]) finishChecksum(s *device.Checksum, out *weightedSum, row int) {
	var in weightedSum
	if s.InWeights != nil {
		in = w.sumBuffer(s.In, s.InWeights)
	}
	w.launch.Checksums[s.Index][row] = device.ChecksumSums{
		Sum:      out.sum() - in.sum(),
		Energies: [2]float64{in.energy, out.energy},
	}
}

func (w *workspace[T]) sumBuffer(r device.Ref, c *device.Constant) weightedSum {
	x := w.buffers[r]
	weights := weightsOf(c)
	isComplex := w.program.Buffers[r].Complex
	var total weightedSum
	for k := 0; k < len(x); k += block {
		terms := x[k:min(k+block, len(x))]
		if isComplex {
			total.add(sumComplex(pairsOf(terms), weights[k/2:]))
		} else {
			total.add(sumReal(terms, weights[k:]))
		}
	}
	return total
}

func sumComplex[T device.Float](x []pair[T], weights []pair[float64]) (re, im, energy float64) {
	weights = weights[:len(x)]
	for i, v := range x {
		a, b := float64(v.a), float64(v.b)
		w := weights[i]
		re += a*w.a - b*w.b
		im += a*w.b + b*w.a
		energy += a*a + b*b
	}
	return re, im, energy
}

func sumReal[T device.Float](x []T, weights []pair[float64]) (re, im, energy float64) {
	weights = weights[:len(x)]
	for i, v := range x {
		a := float64(v)
		w := weights[i]
		re += a * w.a
		im += a * w.b
		energy += a * a
	}
	return re, im, energy
}

func (w *workspace[T]) crossChecksum(s device.CrossChecksum) rowStep {
	weights := weightsOf(s.Weights)
	return func(row int) {
		left, right := pairsOf(w.buffers[s.Left]), pairsOf(w.buffers[s.Right])
		var re, im sample.KahanSum
		var energies [2]float64
		for k := 0; k < len(left); k += block {
			end := min(k+block, len(left))
			sums := sumCross(left[k:end], right[k:end], weights[k:end])
			re.Add(real(sums.Sum))
			im.Add(imag(sums.Sum))
			energies[0] += sums.Energies[0]
			energies[1] += sums.Energies[1]
		}
		w.launch.Checksums[s.Index][row] = device.ChecksumSums{Sum: complex(re.Sum, im.Sum), Energies: energies}
	}
}

func sumCross[T device.Float](left, right []pair[T], weights []pair[float64]) device.ChecksumSums {
	right, weights = right[:len(left)], weights[:len(left)]
	var sum complex128
	var leftEnergy, rightEnergy float64
	for i, v := range left {
		x := complex(float64(v.a), -float64(v.b))
		y := complex(float64(right[i].a), float64(right[i].b))
		sum += complex(weights[i].a, weights[i].b) * (x * y)
		leftEnergy += real(x)*real(x) + imag(x)*imag(x)
		rightEnergy += real(y)*real(y) + imag(y)*imag(y)
	}
	return device.ChecksumSums{Sum: sum, Energies: [2]float64{leftEnergy, rightEnergy}}
}
