package window

import (
	"fmt"
	"math"
)

func kaiser(n int, numbers []float64) []float64 {
	beta := numbers[0]
	peak := besselI0(beta)
	return fromEdge(n, func(x float64) float64 { return besselI0(beta*2*math.Sqrt(x*(1-x))) / peak })
}

// kaiserBesselDerived rises as the root of the running sum of a Kaiser window. n is even.
func kaiserBesselDerived(n int, numbers []float64) []float64 {
	sums := kaiser(n/2+1, numbers)
	for i := 1; i < len(sums); i++ {
		sums[i] += sums[i-1]
	}
	total := sums[n/2]
	return mirrored(n, func(i int) float64 { return math.Sqrt(sums[i] / total) })
}

func checkDerivedLength(w Window, length int) error {
	if !w.Symmetric {
		w.Symmetric = true
		return fmt.Errorf("it has no periodic form; use %s", w)
	}
	if length%2 != 0 {
		return fmt.Errorf("its length must be even, not %d", length)
	}
	return nil
}

// besselI0 sums the power series, whose terms are all positive.
func besselI0(x float64) float64 {
	sum, term := 1.0, 1.0
	for k := 1.0; term > sum*0x1p-60; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}
