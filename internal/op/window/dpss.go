package window

import (
	"fmt"
	"math"
	"slices"
)

// dpss is the first Slepian sequence, scaled as by SciPy's get_window: the
// largest value is 1 if n is odd, and n²/(n²+nw) if it is even.
func dpss(n int, numbers []float64) []float64 {
	nw := numbers[0]
	half := slepianHalf(n, nw)
	peak := slices.Max(half)
	if n%2 == 0 {
		peak *= 1 + nw/(float64(n)*float64(n))
	}
	return mirrored(n, func(i int) float64 { return half[i] / peak })
}

func checkDPSSLength(w Window, length int) error {
	limit := float64(length) / 2
	if length > 1 && w.Parameter >= limit { // in SciPy too, one sample is 1 whatever nw is
		return fmt.Errorf("at a length of %d, nw must be below %g", length, limit)
	}
	return nil
}

// slepianHalf returns the sequence up to its middle, at an arbitrary scale.
//
// The sequence is the top eigenvector of Slepian's tridiagonal matrix, whose
// entries near n²/4 would swamp the gaps between its eigenvalues. Subtracting
// that matrix from (n²+3)/4 times the identity gives one whose row i is
//
//	c[i-1]·(v[i]-v[i-1]) + c[i]·(v[i]-v[i+1]) + d[i]·v[i]
//
// with the coupling c[i] = (i+1)(n-1-i)/2, and d[i] = 1 + 2t²·sin²(π·nw/n) at
// the distance t from the middle. Now the lowest eigenvector is wanted. Inverse
// iteration finds it, and adds only positive numbers, so nothing cancels.
//
// By symmetry, the rows stop at the middle. A middle sample belongs to both
// halves, so it has half the weight.
func slepianHalf(n int, nw float64) []float64 {
	// Each iteration leaves at most about a quarter of the error.
	const iterations = 32
	last := (n - 1) / 2
	lastWeight := 1.0
	if n%2 == 1 {
		lastWeight = 0.5
	}

	// Factor the matrix as L·diag(pivots)·Lᵀ, where L has -ratios below its diagonal.
	pivots := make([]float64, last+1)
	ratios := make([]float64, last)
	sin := math.Sin(math.Pi * nw / float64(n))
	diagonal := func(i int) float64 {
		t := float64(n-1)/2 - float64(i)
		return 1 + 2*t*t*sin*sin
	}
	var carried float64 // what eliminating the rows above adds to d[i]
	for i := range last {
		coupling := float64(i+1) * float64(n-1-i) / 2
		excess := carried + diagonal(i)
		pivots[i] = coupling + excess
		ratios[i] = coupling / pivots[i]
		carried = excess * ratios[i]
	}
	pivots[last] = carried + lastWeight*diagonal(last)

	// An iteration divides v by the eigenvalue, which is 1 to about n. Starting high leaves room for all of them.
	v := slices.Repeat([]float64{0x1p900}, last+1)
	for range iterations {
		v[last] *= lastWeight
		for i, ratio := range ratios {
			v[i+1] += ratio * v[i]
		}
		v[last] /= pivots[last]
		for i, ratio := range slices.Backward(ratios) {
			v[i] = v[i]/pivots[i] + ratio*v[i+1]
		}
	}
	return v
}
