package fft

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// tolerance is the relative L2 error allowed, in units of ε. It includes the oracle's own error.
const tolerance = 5

type plan[T Float] interface {
	Forward(dst, src, scratch []T)
	Backward(dst, src, scratch []T)
	ScratchLen() int
	Bytes() int
}

// noise returns values that float32 holds exactly, so that one answer from the
// oracle serves both precisions.
func noise(n int) []float64 {
	rng := rand.New(rand.NewPCG(1, uint64(n)))
	x := make([]float64, n)
	for i := range x {
		x[i] = float64(2*rng.Float32() - 1)
	}
	return x
}

func convert[T Float](x []float64) []T {
	y := make([]T, len(x))
	for i, v := range x {
		y[i] = T(v)
	}
	return y
}

func nans[T Float](n int) []T { return slices.Repeat([]T{T(math.NaN())}, n)[:n:n] }

// relativeError returns the L2 error of got, in units of T's ε.
func relativeError[T Float](got []T, want []float64) float64 {
	var diff, norm float64
	for i, w := range want {
		d := float64(got[i]) - w
		diff, norm = diff+d*d, norm+w*w
	}
	if _, single := any(got).([]float32); single {
		return math.Sqrt(diff/norm) / 0x1p-23
	}
	return math.Sqrt(diff/norm) / 0x1p-52
}

// check runs one transform with NaN in dst and scratch, and compares with want.
func check[T Float](t *testing.T, name string, transform func(dst, src, scratch []T), scratchLen int, in, want []float64) {
	t.Helper()
	src, dst := convert[T](in), nans[T](len(want))
	transform(dst, src, nans[T](scratchLen))
	if e := relativeError(dst, want); e > tolerance || math.IsNaN(e) {
		t.Errorf("%s in %T: error is %.3g ε, want at most %d", name, T(0), e, tolerance)
	}
	if !slices.Equal(src, convert[T](in)) {
		t.Errorf("%s in %T modified src", name, T(0))
	}
}

// checkShape checks all four transforms of one shape in both precisions.
func checkShape(t *testing.T, dims []int, goroutines int) {
	t.Helper()
	in := noise(2 * product(dims))
	c32, c64 := newComplex[float32](dims, goroutines), newComplex[float64](dims, goroutines)
	want := interleave(oracle(pair(in), dims, -1))
	check(t, "complex forward", c32.Forward, c32.ScratchLen(), in, want)
	check(t, "complex forward", c64.Forward, c64.ScratchLen(), in, want)
	want = interleave(oracle(pair(in), dims, +1))
	check(t, "complex backward", c32.Backward, c32.ScratchLen(), in, want)
	check(t, "complex backward", c64.Backward, c64.ScratchLen(), in, want)

	in = noise(product(dims))
	r32, r64 := newReal[float32](dims, goroutines), newReal[float64](dims, goroutines)
	want = oracleRealForward(in, dims)
	check(t, "real forward", r32.Forward, r32.ScratchLen(), in, want)
	check(t, "real forward", r64.Forward, r64.ScratchLen(), in, want)
	// This noise is not the spectrum of any real array: it has imaginary parts that Backward must ignore.
	in = noise(len(want))
	want = oracleRealBackward(in, dims)
	check(t, "real backward", r32.Backward, r32.ScratchLen(), in, want)
	check(t, "real backward", r64.Backward, r64.ScratchLen(), in, want)
}

func TestEveryShortLength(t *testing.T) {
	t.Parallel()
	for n := 1; n <= 130; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) { checkShape(t, []int{n}, 1) })
	}
}

func TestLongerLengths(t *testing.T) {
	t.Parallel()
	for _, n := range []int{
		256, 512, 1024, 2048, 4096, 8192, // powers of two
		131, 257, 1009, // primes
		243, 343, 400, 625, 1000, 1001, 1155, 1920, // small factors
		2 * 131, 3 * 131, 4 * 127, 7 * 151, 23 * 29, // a large factor
	} {
		t.Run(fmt.Sprint(n), func(t *testing.T) { checkShape(t, []int{n}, 1) })
	}
}

func TestSeveralAxes(t *testing.T) {
	t.Parallel()
	for _, dims := range [][]int{
		{1, 1}, {1, 8}, {8, 1}, {7, 1}, {2, 2}, {5, 7}, {6, 9}, {9, 6}, {16, 32}, {131, 4}, {3, 131},
		{1024, 18}, // several blocks of columns, the last one narrow
		{1, 1, 1}, {1, 5, 1}, {4, 1, 6}, {1, 6, 5}, {3, 4, 1}, {3, 5, 7}, {8, 8, 8}, {2, 101, 3}, {11, 6, 10},
	} {
		for _, goroutines := range []int{1, 3} {
			t.Run(fmt.Sprint(dims, goroutines), func(t *testing.T) { checkShape(t, dims, goroutines) })
		}
	}
}
