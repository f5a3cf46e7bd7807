package verify

import "github.com/fftq/fftq/internal/device"

// weightedSum adds up the sums of blocks, with Kahan's compensation.
type weightedSum struct {
	sum, excess complex128
	energy      float64
}

func (w *weightedSum) add(sum complex128, energy float64) {
	sum -= w.excess
	next := w.sum + sum
	w.excess = next - w.sum - sum
	w.sum = next
	w.energy += energy
}

// The functions below return Σ weight·x and Σ |x|². Each weight is a complex number.

// dotPairs takes complex numbers, the first of which is element `to` of the weighted
// shape. With byParts, each real and imaginary part has a weight of its own.
func dotPairs[S device.Number](x []S, weights []float64, to int, byParts bool) (complex128, float64) {
	if byParts {
		return dotReal(x, weights[4*to:])
	}
	return dotComplex(x, weights[2*to:])
}

func dotComplex[S device.Number](x []S, w []float64) (complex128, float64) {
	var re, im, energy float64
	w = w[:len(x)]
	for i := 1; i < len(x); i += 2 {
		a, b := float64(x[i-1]), float64(x[i])
		c, d := w[i-1], w[i]
		re += a*c - b*d
		im += a*d + b*c
		energy += a*a + b*b
	}
	return complex(re, im), energy
}

func dotReal[S device.Number](x []S, w []float64) (complex128, float64) {
	var re, im, energy float64
	i := 0
	for ; i+4 <= len(x); i += 4 {
		x, w := x[i:i+4:i+4], w[2*i:2*i+8:2*i+8]
		a, b, c, d := float64(x[0]), float64(x[1]), float64(x[2]), float64(x[3])
		re += (a*w[0] + b*w[2]) + (c*w[4] + d*w[6])
		im += (a*w[1] + b*w[3]) + (c*w[5] + d*w[7])
		energy += (a*a + b*b) + (c*c + d*d)
	}
	for ; i < len(x); i++ {
		a := float64(x[i])
		re += a * w[2*i]
		im += a * w[2*i+1]
		energy += a * a
	}
	return complex(re, im), energy
}
