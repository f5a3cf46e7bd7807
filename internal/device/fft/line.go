package fft

import (
	"math"
	"math/bits"
)

const (
	// maxStockham is the longest line that is swept whole in every pass. Sweeps
	// are sequential and so stay fast far beyond the cache, but they use one
	// core, and tables and scratch each as large as the array.
	maxStockham = 1 << 21
	// maxWholeBluestein is the length above which Bluestein's method, whose
	// tables are several times the array, is confined to a factor if it can be.
	maxWholeBluestein = 1 << 16
	// minSplit is the smallest factor worth the four-step method's two copies.
	minSplit = 8
)

// A line is the forward transform of one contiguous complex array.
//
// The methods of this package's interfaces are capitalised because the unused
// linter does not see unexported ones called through a generic interface.
type line[T Float] interface {
	// Forward needs dst and src of exactly the line's length.
	Forward(dst, src, scratch []cx[T])
	// WorkLen counts complex values.
	WorkLen() int
	Bytes() int
}

// newLine picks the method for length n, to run on at most workers goroutines.
func newLine[T Float](n, workers int) line[T] {
	rough := needsBluestein(n)
	if n > maxStockham || rough && n > maxWholeBluestein {
		if rows := middleFactor(n); rows >= minSplit {
			return newFourStep[T](rows, n/rows, workers)
		}
	}
	if rough && suitsRader(n) {
		return newRader[T](n)
	}
	if rough {
		return newBluestein[T](n, n, workers)
	}
	return newStockham[T](n)
}

// needsBluestein reports whether passes of n's own factors would be too slow.
// The general odd pass costs in proportion to its radix, and Bluestein's method
// to log n; the ratio between the two is measured.
func needsBluestein(n int) bool {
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

// middleFactor returns the largest factor of n that is at most √n.
func middleFactor(n int) int {
	f := int(math.Sqrt(float64(n)))
	for n%f != 0 {
		f--
	}
	return f
}
