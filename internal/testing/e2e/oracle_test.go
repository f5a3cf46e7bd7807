package e2e

import (
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"gonum.org/v1/gonum/dsp/fourier"
)

// oracle is numpy.fft over the last len(n) axes, built on gonum.
func oracle(a array, op, norm string, n ...int) array {
	inverse := strings.HasPrefix(op, "i")
	for i, length := range n { // the last axis goes last, as irfft needs
		plan, last := fourier.NewCmplxFFT(length), i == len(n)-1
		scale := 1.0
		if norm == "ortho" {
			scale = 1 / math.Sqrt(float64(length))
		} else if inverse != (norm == "forward") {
			scale = 1 / float64(length)
		}
		kept := length
		if last && op == "rfft" {
			kept = length/2 + 1
		}
		a = along(a, len(a.shape)-len(n)+i, kept, func(in []complex128) []complex128 {
			line, hermitian := make([]complex128, length), last && op == "irfft"
			copy(line, in)
			for k := length/2 + 1; hermitian && k < length; k++ {
				line[k] = cmplx.Conj(line[length-k])
			}
			if inverse {
				plan.Sequence(line, line)
			} else {
				plan.Coefficients(line, line)
			}
			for k, v := range line {
				if hermitian {
					v = complex(real(v), 0)
				}
				line[k] = v * complex(scale, 0)
			}
			return line
		})
	}
	return a
}

// along replaces each line along an axis with the first length values of f(line).
func along(a array, axis, length int, f func([]complex128) []complex128) array {
	out := array{shape: slices.Clone(a.shape)}
	out.shape[axis] = length
	out.values = make([]complex128, product(out.shape))
	inner, line := product(a.shape[axis+1:]), make([]complex128, a.shape[axis])
	for outer := range product(a.shape[:axis]) {
		for i := range inner {
			for k := range line {
				line[k] = a.values[(outer*len(line)+k)*inner+i]
			}
			for k, v := range f(line)[:length] {
				out.values[(outer*length+k)*inner+i] = v
			}
		}
	}
	return out
}
