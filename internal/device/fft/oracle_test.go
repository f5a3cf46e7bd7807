package fft

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
)

// unit returns exp(sign·2πi k/n).
func unit(k, n int, sign float64) complex128 {
	k %= n
	if 2*k > n {
		k -= n
	}
	return cmplx.Rect(1, sign*2*math.Pi*float64(k)/float64(n))
}

// oracle1D returns a function that transforms one array of length n. It uses the definition, unless
// n is long and has only small factors. Then it uses gonum, which is quadratic in any large factor.
func oracle1D(n int, sign float64) func([]complex128) []complex128 {
	rest := n
	for _, f := range []int{2, 3, 5, 7} {
		for rest%f == 0 {
			rest /= f
		}
	}
	if n > 1000 && rest == 1 {
		plan := fourier.NewCmplxFFT(n)
		if sign < 0 {
			return func(x []complex128) []complex128 { return plan.Coefficients(nil, x) }
		}
		return func(x []complex128) []complex128 { return plan.Sequence(nil, x) }
	}
	w := make([]complex128, n)
	for k := range w {
		w[k] = unit(k, n, sign)
	}
	return func(x []complex128) []complex128 {
		y := make([]complex128, n)
		for k := range y {
			y[k] = oracleBin(x, w, k)
		}
		return y
	}
}

// oracleBin returns Σj x[j]·w[jk mod n]. The sum is compensated, or its error
// would exceed that of the transform under test.
func oracleBin(x, w []complex128, k int) complex128 {
	var sum, lost complex128
	at := 0
	for _, v := range x {
		term := v*w[at] - lost
		next := sum + term
		lost = (next - sum) - term
		sum = next
		at += k
		if at >= len(w) {
			at -= len(w)
		}
	}
	return sum
}

// oracle transforms x along its leading axes, whose lengths are dims. If x is longer
// than their product, it has a further axis, which is not transformed.
func oracle(x []complex128, dims []int, sign float64) []complex128 {
	x = slices.Clone(x)
	stride := len(x)
	for _, n := range dims {
		stride /= n
		transform, in := oracle1D(n, sign), make([]complex128, n)
		for i := range len(x) / n {
			start := i/stride*stride*n + i%stride
			for j := range in {
				in[j] = x[start+j*stride]
			}
			for k, v := range transform(in) {
				x[start+k*stride] = v
			}
		}
	}
	return x
}

// oracleRealForward is numpy.fft.rfftn.
func oracleRealForward(x []float64, dims []int) []float64 {
	wide := make([]complex128, len(x))
	for i, v := range x {
		wide[i] = complex(v, 0)
	}
	var half []complex128
	for row := range slices.Chunk(oracle(wide, dims, -1), dims[len(dims)-1]) {
		half = append(half, row[:len(row)/2+1]...)
	}
	return interleave(half)
}

// oracleRealBackward is numpy.fft.irfftn times the number of points.
func oracleRealBackward(half []float64, dims []int) []float64 {
	n := dims[len(dims)-1]
	transform, full := oracle1D(n, +1), make([]complex128, n)
	var x []float64
	for row := range slices.Chunk(oracle(pair(half), dims[:len(dims)-1], +1), n/2+1) {
		for k, v := range row {
			full[k], full[(n-k)%n] = v, cmplx.Conj(v)
		}
		for _, v := range transform(full) {
			x = append(x, real(v))
		}
	}
	return x
}

func pair(x []float64) []complex128 {
	z := make([]complex128, len(x)/2)
	for i := range z {
		z[i] = complex(x[2*i], x[2*i+1])
	}
	return z
}

func interleave(z []complex128) []float64 {
	x := make([]float64, 2*len(z))
	for i, v := range z {
		x[2*i], x[2*i+1] = real(v), imag(v)
	}
	return x
}
