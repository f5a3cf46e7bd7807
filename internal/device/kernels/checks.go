package kernels

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// Compare measures got·scale against want, in double precision.
func (k Set[T]) Compare(got, want []T, isComplex bool, scale float64) device.Residual {
	got = exactly(got, len(want))
	var r device.Residual
	head := k.head(len(want))
	if head > 0 {
		loop := choose(isComplex, k.vector.compareComplex, k.vector.compareReal)
		r.Energy, r.Squares, r.Worst = loop(got, want[:head], scale)
	}
	if isComplex {
		r = compareComplex(r, pairsOf(got[head:]), pairsOf(want[head:]), scale)
	} else {
		r = compareReal(r, got[head:], want[head:], scale)
	}
	if math.IsNaN(r.Squares) { // the loops' maximums pass over a NaN
		r.Worst = r.Squares
	}
	return r
}

func compareReal[T device.Float](r device.Residual, got, want []T, scale float64) device.Residual {
	for i, v := range want {
		x := float64(v)
		d := float64(got[i])*scale - x
		r = withSample(r, x*x, d*d)
	}
	return r
}

func compareComplex[T device.Float](r device.Residual, got, want []pair[T], scale float64) device.Residual {
	for i, v := range want {
		re, im := float64(v.a), float64(v.b)
		dre, dim := float64(got[i].a)*scale-re, float64(got[i].b)*scale-im
		r = withSample(r, re*re+im*im, dre*dre+dim*dim)
	}
	return r
}

func withSample(r device.Residual, energy, squaredDifference float64) device.Residual {
	r.Energy += energy
	r.Squares += squaredDifference
	if squaredDifference > r.Worst {
		r.Worst = squaredDifference
	}
	return r
}

// WeightedSum returns Σ weight·x and Σ |x|², in double precision. Each element of x has a complex weight.
func (k Set[T]) WeightedSum(x []T, isComplex bool, weights []float64) (sum complex128, energy float64) {
	weights = exactly(weights, choose(isComplex, len(x), 2*len(x)))
	var re, im sample.KahanSum
	for start := 0; start < len(x); start += k.block() {
		terms := x[start:min(start+k.block(), len(x))]
		var blockRe, blockIm, blockEnergy float64
		if isComplex {
			blockRe, blockIm, blockEnergy = k.sumComplex(terms, weights[start:])
		} else {
			blockRe, blockIm, blockEnergy = k.sumReal(terms, weights[2*start:])
		}
		re.Add(blockRe)
		im.Add(blockIm)
		energy += blockEnergy
	}
	return complex(re.Sum, im.Sum), energy
}

func (k Set[T]) sumComplex(x []T, weights []float64) (re, im, energy float64) {
	head := k.head(len(x))
	if head > 0 {
		re, im, energy = k.vector.sumComplex(x[:head], weights)
	}
	rest := pairsOf(weights[head:len(x)])
	for i, v := range pairsOf(x[head:]) {
		a, b, w := float64(v.a), float64(v.b), rest[i]
		re += a*w.a - b*w.b
		im += a*w.b + b*w.a
		energy += a*a + b*b
	}
	return re, im, energy
}

func (k Set[T]) sumReal(x []T, weights []float64) (re, im, energy float64) {
	head := k.head(len(x))
	if head > 0 {
		re, im, energy = k.vector.sumReal(x[:head], weights)
	}
	rest := pairsOf(weights[2*head : 2*len(x)])
	for i, v := range x[head:] {
		a, w := float64(v), rest[i]
		re += a * w.a
		im += a * w.b
		energy += a * a
	}
	return re, im, energy
}

// CrossSum returns Σ weight·conj(x)·y and the energies of x and y, in double precision. All three are complex.
func (k Set[T]) CrossSum(x, y []T, weights []float64) device.ChecksumSums {
	y, weights = exactly(y, len(x)), exactly(weights, len(x))
	var re, im sample.KahanSum
	var energies [2]float64
	for start := 0; start < len(x); start += k.block() {
		end := min(start+k.block(), len(x))
		sum, xEnergy, yEnergy := k.sumCross(x[start:end], y[start:end], weights[start:end])
		re.Add(real(sum))
		im.Add(imag(sum))
		energies[0] += xEnergy
		energies[1] += yEnergy
	}
	return device.ChecksumSums{Sum: complex(re.Sum, im.Sum), Energies: energies}
}

func (k Set[T]) sumCross(x, y []T, weights []float64) (sum complex128, xEnergy, yEnergy float64) {
	head := k.head(len(x))
	if head > 0 {
		var re, im float64
		re, im, xEnergy, yEnergy = k.vector.sumCross(x[:head], y, weights)
		sum = complex(re, im)
	}
	for i := head; i < len(x); i += 2 {
		left := complex(float64(x[i]), -float64(x[i+1]))
		right := complex(float64(y[i]), float64(y[i+1]))
		sum += complex(weights[i], weights[i+1]) * (left * right)
		xEnergy += real(left)*real(left) + imag(left)*imag(left)
		yEnergy += real(right)*real(right) + imag(right)*imag(right)
	}
	return sum, xEnergy, yEnergy
}
