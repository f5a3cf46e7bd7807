// Package median takes the exact median of more values than fit in memory.
package median

import (
	"math"
	"slices"
)

// Values gives all the values to visit, some at a time. It is called several times, and gives the same each time.
type Values func(visit func([]float64)) error

// InMemory returns the Values of a slice.
func InMemory(values []float64) Values {
	return func(visit func([]float64)) error {
		visit(values)
		return nil
	}
}

// sortable is how many values are sorted. From more, the wanted ones are first narrowed down.
const sortable = 512

// Of returns the median of so many values, as numpy.median does. So it is NaN if any value is.
func Of(count int, values Values) (float64, error) {
	lower, upper := (count-1)/2, count/2
	found, err := around(lower, count, values)
	if err != nil {
		return 0, err
	}
	if len(found) > upper-lower {
		return halfway(found[0], found[upper-lower]), nil
	}
	next, err := around(upper, count, values)
	if err != nil {
		return 0, err
	}
	return halfway(found[0], next[0]), nil
}

// halfway returns the mean of two numbers, also if their sum overflows.
func halfway(a, b float64) float64 {
	if math.IsInf(a+b, 0) {
		return a/2 + b/2
	}
	return (a + b) / 2
}

// around returns the value of a rank, counted from 0, and perhaps those of the next ranks. Each pass counts
// the values by the next bits of their keys, and goes on with those that have the same bits as the wanted one.
func around(rank, count int, values Values) ([]float64, error) {
	const digitBits = 8
	var prefix, mask uint64
	hasNaN := false
	each := func(see func(key uint64, value float64)) error {
		return values(func(some []float64) {
			for _, v := range some {
				hasNaN = hasNaN || math.IsNaN(v)
				if key := keyOf(v); key&mask == prefix {
					see(key, v)
				}
			}
		})
	}

	for shift := 64 - digitBits; count > sortable && shift >= 0; shift -= digitBits {
		var counts [1 << digitBits]int
		if err := each(func(key uint64, _ float64) { counts[uint8(key>>shift)]++ }); err != nil {
			return nil, err
		}
		digit := 0
		for rank >= counts[digit] {
			rank -= counts[digit]
			digit++
		}
		count = counts[digit]
		prefix |= uint64(digit) << shift
		mask |= (1<<digitBits - 1) << shift
	}

	if count > sortable { // all 64 bits are fixed, so the values that are left are equal
		count, rank = 1, 0
	}
	left := make([]float64, 0, count)
	err := each(func(_ uint64, v float64) {
		if len(left) < count {
			left = append(left, v)
		}
	})
	if hasNaN || err != nil {
		return []float64{math.NaN()}, err
	}
	slices.Sort(left)
	return left[rank:], nil
}

// keyOf returns an integer that sorts as the value does.
func keyOf(v float64) uint64 {
	const sign = 1 << 63
	bits := math.Float64bits(v)
	if bits&sign != 0 {
		return ^bits
	}
	return bits | sign
}

// Bias returns what SciPy divides the median of so many periodograms by, so that for noise it equals their mean.
func Bias(count int) float64 {
	var sum float64
	for k := (count - 1) / 2; k >= 1; k-- { // the smallest terms first
		even := float64(2 * k)
		sum -= 1 / (even * (even + 1))
	}
	return 1 + sum
}
