package fft

import (
	"math"
	"math/bits"

	"github.com/fftq/fftq/internal/device/simd"
)

const (
	// maxStockham is the longest array for Stockham's method, in which each pass goes over the
	// whole array. The passes read in sequence, so they stay fast far beyond the cache. But they
	// use only one core, and need tables and scratch that are each as large as the array.
	maxStockham = 1 << 21
	// maxWholeBluestein limits Bluestein's method, whose tables are several times as large as the
	// array. If a longer length can be factored, the four-step method applies it to a factor only.
	maxWholeBluestein = 1 << 16
	// minFourStepRows is the smallest factor that is worth the four-step method's two copies.
	minFourStepRows = 8
)

// A plan1D transforms one contiguous complex array.
//
// The methods of this package's interfaces are capitalised, because the linter
// "unused" does not see calls of unexported ones through a generic interface.
type plan1D[T Float] interface {
	// Forward and Backward need dst and src of exactly the plan's length.
	Forward(dst, src, scratch []cx[T])
	Backward(dst, src, scratch []cx[T])
	// WorkLen returns how many complex values they need in scratch.
	WorkLen() int
	// Bytes returns the size of the plan's tables.
	Bytes() int
}

// newPlan1D chooses the method for length n. The plan uses at most that many goroutines.
func newPlan1D[T Float](n, goroutines int, level simd.Level) plan1D[T] {
	switch {
	case suitsFourStep(n):
		rows := factorNearRoot(n)
		return newFourStep[T](rows, n/rows, goroutines, level)
	case !hasSlowFactors(n):
		return newStockham[T](n, 1, level)
	case suitsRader(n):
		return newRader[T](n, level)
	default:
		return newBluestein[T](n, n, goroutines, level)
	}
}

func suitsFourStep(n int) bool {
	isLong := n > maxStockham || (hasSlowFactors(n) && n > maxWholeBluestein)
	return isLong && factorNearRoot(n) >= minFourStepRows
}

// hasSlowFactors reports whether n's prime factors are so large that a pass for each
// would be slower than Bluestein's method. The time of a pass grows with its radix,
// and that of Bluestein's method with log n. The ratio of 9 between them was measured.
func hasSlowFactors(n int) bool {
	cost := 0
	for _, r := range radices(n) {
		if r > maxRadix {
			return true
		}
		if r > 5 && r%2 == 1 {
			cost += r
		}
	}
	return cost > 9*bits.Len(uint(n))
}

// factorNearRoot returns the largest factor of n that is at most √n.
func factorNearRoot(n int) int {
	f := int(math.Sqrt(float64(n)))
	for n%f != 0 {
		f--
	}
	return f
}
