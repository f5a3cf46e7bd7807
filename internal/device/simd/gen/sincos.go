package main

import "math/big"

// sincos returns the sine and the cosine of 2π·k/n, correctly rounded. Every butterfly uses the
// same few constants, so an error in their last bit would not average out. It also
// makes the assembly the same on every machine, which package math does not promise.
func sincos(k, n int) (sin, cos float64) {
	const precision, terms = 200, 80
	number := func(x int) *big.Float { return new(big.Float).SetPrec(precision).SetInt64(int64(x)) }

	angle, _ := number(0).SetString("6.283185307179586476925286766559005768394338798750211641949889")
	angle.Mul(angle, number(k%n))
	angle.Quo(angle, number(n))

	// The terms of Taylor's series go to cos, sin, −cos and −sin by turns.
	sums := [2]*big.Float{number(0), number(0)}
	term := number(1)
	for i := range terms {
		sum := sums[i%2]
		if i%4 < 2 {
			sum.Add(sum, term)
		} else {
			sum.Sub(sum, term)
		}
		term.Mul(term, angle)
		term.Quo(term, number(i+1))
	}
	cos, _ = sums[0].Float64()
	sin, _ = sums[1].Float64()
	return sin, cos
}
