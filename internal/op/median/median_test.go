package median_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/op/median"
)

func inChunks(values []float64, size int) median.Values {
	return func(visit func([]float64)) error {
		for chunk := range slices.Chunk(values, size) {
			visit(chunk)
		}
		return nil
	}
}

func TestMedianIsThatOfTheSortedValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	among := func(values ...float64) func() float64 {
		return func() float64 { return values[r.IntN(len(values))] }
	}
	for name, draw := range map[string]func() float64{
		"both signs":      r.NormFloat64,
		"powers":          r.ExpFloat64,
		"all sizes":       func() float64 { return math.Ldexp(r.NormFloat64(), r.IntN(2000)-1000) },
		"last bits":       func() float64 { return 1 + float64(r.IntN(300))*0x1p-52 },
		"all equal":       among(-2.5),
		"all denormal":    among(5e-324),
		"two values":      among(1, 1e30),
		"zeros":           among(0, math.Copysign(0, -1), 1, -1),
		"some infinities": among(math.Inf(-1), 3, 4, 5, math.Inf(1)),
	} {
		for _, count := range []int{1, 2, 3, 512, 513, 514, 1100, 5000, 5001} {
			values := make([]float64, count)
			for i := range values {
				values[i] = draw()
			}
			sorted := slices.Sorted(slices.Values(values))
			want := (sorted[(count-1)/2] + sorted[count/2]) / 2
			got, err := median.Of(count, inChunks(values, 1+r.IntN(count)))
			if err != nil || got != want && !math.IsNaN(want) {
				t.Errorf("%d values, %s: got %v, %v; want %v", count, name, got, err, want)
			}
		}
	}
}

func TestMiddleValuesMayBeFarApartOrHuge(t *testing.T) {
	for _, c := range [][3]float64{{-1, 5, 2}, {0x1p1023, 0x1.8p1023, 0x1.4p1023}} {
		values := slices.Repeat(c[:2], 1000)
		if got, _ := median.Of(len(values), median.InMemory(values)); got != c[2] {
			t.Errorf("the median of %v and %v is %v, want %v", c[0], c[1], got, c[2])
		}
	}
}

func TestOneNaNMakesTheMedianNaN(t *testing.T) {
	for _, count := range []int{1, 4, 2001} {
		values := make([]float64, count)
		values[count-1] = math.NaN()
		if got, err := median.Of(count, median.InMemory(values)); err != nil || !math.IsNaN(got) {
			t.Errorf("%d values: got %v, %v", count, got, err)
		}
	}
}

func TestErrorOfAnyPassIsReturned(t *testing.T) {
	values := slices.Repeat([]float64{1, 2}, 1000)
	failure := errors.New("the disk is gone")
	var passes int
	failingAt := func(pass int) median.Values {
		passes = 0
		return func(visit func([]float64)) error {
			passes++
			if passes == pass {
				return failure
			}
			visit(values)
			return nil
		}
	}
	if _, err := median.Of(len(values), failingAt(0)); err != nil {
		t.Fatal(err)
	}
	for pass := range passes {
		if _, err := median.Of(len(values), failingAt(pass+1)); !errors.Is(err, failure) {
			t.Errorf("pass %d failed, and the error is %v", pass+1, err)
		}
	}
}

func TestBias(t *testing.T) {
	for count, want := range map[int]float64{1: 1, 2: 1, 3: 5.0 / 6, 4: 5.0 / 6, 5: 47.0 / 60, 2_000_001: math.Ln2 + 0.25e-6} {
		if got := median.Bias(count); math.Abs(got-want) > 1e-12 {
			t.Errorf("the bias of %d is %v, want %v", count, got, want)
		}
	}
}
