package op_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/op"
)

func TestSumDoesNotDependOnTheOrderOfArrival(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	const termLength = 5
	for count := 1; count <= 40; count++ {
		hop := count % 3 // terms lie on top of each other, or overlap in part
		terms := make([][]float64, count)
		plain := make([]float64, (count-1)*hop+termLength)
		for number := range terms {
			for i := range termLength {
				value := random.NormFloat64()
				terms[number] = append(terms[number], value)
				plain[number*hop+i] += value
			}
		}

		var first []float64
		for range 10 {
			var sum op.Sum
			for _, number := range random.Perm(count) {
				sum.Add(number, number*hop, slices.Clone(terms[number]))
			}
			total := make([]float64, len(plain))
			sum.Total(total)
			if first == nil {
				first = total
			}
			if !slices.Equal(total, first) {
				t.Fatalf("%d terms give %v in one order, and %v in another", count, first, total)
			}
		}
		if !slices.EqualFunc(first, plain, func(a, b float64) bool { return math.Abs(a-b) < 1e-13 }) {
			t.Fatalf("%d terms give %v, want %v", count, first, plain)
		}
	}
}

func TestMaximumKeepsTheLargestValueAndAnyNaN(t *testing.T) {
	sum := op.Sum{Max: true}
	sum.Add(2, 0, []float64{1, 9, 0})
	sum.Add(0, 0, []float64{4, 2, math.NaN()})
	sum.Add(1, 0, []float64{3, 5, 7})
	total := make([]float64, 3)
	sum.Total(total)
	if total[0] != 4 || total[1] != 9 || !math.IsNaN(total[2]) {
		t.Errorf("got %v, want [4 9 NaN]", total)
	}
}
