package fft

import (
	"math"
	"math/bits"
	"slices"

	"github.com/fftq/fftq/internal/device/simd"
)

// radices factors n, in the order of the plain passes. Radix 2 or 8 is used only for the last
// pass, which works in place. In an earlier pass, the eight inputs and eight outputs of
// radix 8 would overflow one set of the first-level cache when they are 4 KiB apart.
func radices(n int) []int {
	var rs []int
	twos := bits.TrailingZeros(uint(n))
	n >>= twos
	for f := 3; f*f <= n; f += 2 {
		for ; n%f == 0; n /= f {
			rs = append(rs, f)
		}
	}
	if n > 1 {
		rs = append(rs, n)
	}
	for ; twos > 3; twos -= 2 {
		rs = append(rs, 4)
	}
	if twos > 0 {
		rs = append(rs, 1<<twos)
	}
	return rs
}

// passChoice is a pass's radix, and the kernels that do it. Those are nil for plain Go.
type passChoice[T Float] struct {
	radix   int
	kernels *vectorKernels[T]
}

// choosePasses factors the length of width interleaved transforms. It goes by an
// estimate and never by a clock, so the same machine always adds in the same order.
func choosePasses[T Float](n, width int, level simd.Level) []passChoice[T] {
	if level == simd.Off {
		var choices []passChoice[T]
		for _, radix := range radices(n) {
			choices = append(choices, passChoice[T]{radix: radix})
		}
		return choices
	}
	search := passSearch[T]{points: n * width, kernels: kernelsUpTo[T](level), best: map[int]passList[T]{1: {}}}
	search.radices = slices.Concat([]int{16, 10, 9, 8, 6, 4, 2}, radices(n))
	return search.cheapest(n).choices
}

// passSearch finds the passes with the least estimated cost.
type passSearch[T Float] struct {
	points  int
	radices []int // the candidates
	kernels []*vectorKernels[T]
	best    map[int]passList[T] // by the length that is left to transform
}

type passList[T Float] struct {
	choices []passChoice[T]
	cost    float64
}

func (search *passSearch[T]) cheapest(length int) passList[T] {
	if list, known := search.best[length]; known {
		return list
	}
	best := passList[T]{cost: math.Inf(1)}
	for _, radix := range search.radices {
		if length%radix != 0 {
			continue
		}
		m, s := length/radix, search.points/length
		rest := search.cheapest(m)
		consider := func(kernels *vectorKernels[T], cost float64) {
			if cost+rest.cost < best.cost {
				choice := passChoice[T]{radix, kernels}
				best = passList[T]{append([]passChoice[T]{choice}, rest.choices...), cost + rest.cost}
			}
		}
		for _, kernels := range search.kernels {
			consider(kernels, vectorCost(kernels, radix, m, s))
		}
		consider(nil, plainCost(radix, m, s))
	}
	search.best[length] = best
	return best
}

// largestFixedPrime is the largest prime radix that has a butterfly of its own.
const largestFixedPrime = 7

// needsOddPass reports whether a radix is a prime with no butterfly of its own.
func needsOddPass(radix int) bool { return radix > largestFixedPrime && radix%2 == 1 && radix != 9 }

// The costs below count instructions, roughly. They are infinite for a pass that cannot be done that way.

// valueCost is the cost of taking one value, or one vector, through a pass.
func valueCost(radix, m int) float64 {
	const loadAndStore, twiddle = 4, 3
	cost := loadAndStore + 1.5*math.Log2(float64(radix))
	if needsOddPass(radix) {
		cost += float64(radix) / 2
	}
	if m > 1 {
		cost += twiddle * float64(radix-1) / float64(radix)
	}
	return cost
}

func plainCost(radix, m, s int) float64 {
	exists := radix == 4 || (radix%2 == 1 && radix != 9) || (m == 1 && (radix == 2 || radix == 8))
	if !exists {
		return math.Inf(1)
	}
	const instructionsPerComplex = 2
	return instructionsPerComplex * float64(radix*m*s) * valueCost(radix, m)
}

func vectorCost[T Float](kernels *vectorKernels[T], radix, m, s int) float64 {
	lanes := kernels.lanes
	// A first pass has its lanes along p, and the others have theirs along q.
	along, across, exists := s, m, kernels.middle[radix] != nil || needsOddPass(radix)
	if s == 1 {
		along, across, exists = m, 1, kernels.first[radix] != nil
	}
	if !exists || along < lanes {
		return math.Inf(1)
	}
	vectors := radix * across * ((along + lanes - 1) / lanes)
	cost := float64(vectors) * valueCost(radix, m)
	if sizeOf[T](lanes) == simd.CacheLine {
		cost *= 1.4 // processors have fewer units of this width
	}
	if along%lanes != 0 || (s == 1 && radix%lanes != 0) {
		cost *= 1.2 // vectors then lie across cache lines
	}
	return cost
}
