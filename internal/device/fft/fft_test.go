package fft

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device/simd"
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

// checkShape checks all four transforms of one shape in both precisions, at every level.
func checkShape(t *testing.T, dims []int, goroutines int) {
	t.Helper()
	complexIn, realIn := noise(2*product(dims)), noise(product(dims))
	forward, backward := interleave(oracle(pair(complexIn), dims, -1)), interleave(oracle(pair(complexIn), dims, +1))
	halfSpectrum := oracleRealForward(realIn, dims)
	// This noise is not the spectrum of any real array: it has imaginary parts that Backward must ignore.
	halfNoise := noise(len(halfSpectrum))
	signal := oracleRealBackward(halfNoise, dims)

	for _, level := range simd.Available() {
		at := ", " + level.String()
		c32, c64 := newComplex[float32](dims, goroutines, level), newComplex[float64](dims, goroutines, level)
		check(t, "complex forward"+at, c32.Forward, c32.ScratchLen(), complexIn, forward)
		check(t, "complex forward"+at, c64.Forward, c64.ScratchLen(), complexIn, forward)
		check(t, "complex backward"+at, c32.Backward, c32.ScratchLen(), complexIn, backward)
		check(t, "complex backward"+at, c64.Backward, c64.ScratchLen(), complexIn, backward)

		r32, r64 := newReal[float32](dims, goroutines, level), newReal[float64](dims, goroutines, level)
		check(t, "real forward"+at, r32.Forward, r32.ScratchLen(), realIn, halfSpectrum)
		check(t, "real forward"+at, r64.Forward, r64.ScratchLen(), realIn, halfSpectrum)
		check(t, "real backward"+at, r32.Backward, r32.ScratchLen(), halfNoise, signal)
		check(t, "real backward"+at, r64.Backward, r64.ScratchLen(), halfNoise, signal)
	}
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
