package fft

import (
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"github.com/fftq/fftq/internal/device/simd"
)

// The four-step method is chosen only for lengths too long for the oracle, so
// this test builds it directly.
func TestFourStep(t *testing.T) {
	t.Parallel()
	for _, shape := range [][2]int{{8, 8}, {9, 131}, {128, 128}, {105, 160}} {
		for _, goroutines := range []int{1, 3} {
			t.Run(fmt.Sprint(shape, goroutines), func(t *testing.T) {
				n := shape[0] * shape[1]
				in := noise(2 * n)
				want := interleave(oracle(pair(in), []int{n}, -1))
				for _, level := range simd.Available() {
					checkFourStep(t, newFourStep[float32](shape[0], shape[1], goroutines, level), in, want)
					checkFourStep(t, newFourStep[float64](shape[0], shape[1], goroutines, level), in, want)
				}
			})
		}
	}
}

func checkFourStep[T Float](t *testing.T, l *fourStep[T], in, want []float64) {
	t.Helper()
	forward := func(dst, src, scratch []T) { l.Forward(asComplex(dst), asComplex(src), asComplex(scratch)) }
	check(t, "forward", forward, 2*l.WorkLen(), in, want)
}

// A length with a large prime factor must be as accurate as any other. The oracle
// would take too long over the whole answer, so only some bins are compared.
func TestLongLengthsWithLargeFactors(t *testing.T) {
	t.Parallel()
	for _, n := range []int{10007, 9 * 1009} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			in := noise(2 * n)
			checkSample(t, NewComplex[float32]([]int{n}, simd.Chosen()), in, pair(in))
			checkSample(t, NewComplex[float64]([]int{n}, simd.Chosen()), in, pair(in))
			wide := make([]complex128, n)
			for i := range wide {
				wide[i] = complex(in[i], 0)
			}
			checkSample(t, NewReal[float32]([]int{n}, simd.Chosen()), in[:n], wide)
			checkSample(t, NewReal[float64]([]int{n}, simd.Chosen()), in[:n], wide)
		})
	}
	t.Run("Bluestein or Rader within four-step", func(t *testing.T) {
		const n = 66 * 1009
		in := noise(2 * n)
		checkSample(t, NewComplex[float32]([]int{n}, simd.Chosen()), in, pair(in))
	})
}

// checkSample compares some bins of the first half with the transform of x.
func checkSample[T Float](t *testing.T, p plan[T], in []float64, x []complex128) {
	t.Helper()
	n := len(x)
	dst, w := nans[T](2*n), make([]complex128, n)
	p.Forward(dst, convert[T](in), nans[T](p.ScratchLen()))
	for k := range w {
		w[k] = unit(k, n, -1)
	}
	var got []T
	var want []complex128
	for k := n / 2; k >= 0; k -= n / 13 {
		got, want = append(got, dst[2*k], dst[2*k+1]), append(want, oracleBin(x, w, k))
	}
	if e := relativeError(got, interleave(want)); e > tolerance || math.IsNaN(e) {
		t.Errorf("%T: error is %.3g ε, want at most %d", p, e, tolerance)
	}
}

// This length takes the same path as the longest arrays: the four-step method, on several goroutines.
func TestLongArrayOfImpulses(t *testing.T) {
	t.Parallel()
	const n = maxStockham / 32 * 33
	impulses := []int{1, 777, n / 3, n - 5000}
	p := NewComplex[float32]([]int{n}, simd.Chosen())
	src, dst := make([]float32, 2*n), make([]float32, 2*n)
	for _, j := range impulses {
		src[2*j] = 1
	}
	p.Forward(dst, src, nans[float32](p.ScratchLen()))
	for k := 0; k < n; k += 101 {
		var want complex128
		for _, j := range impulses {
			want += unit(int(int64(j)*int64(k)%n), n, -1)
		}
		got := complex(float64(dst[2*k]), float64(dst[2*k+1]))
		if e := cmplx.Abs(got - want); e > 4e-6 || math.IsNaN(e) {
			t.Fatalf("bin %d is %v, want %v", k, got, want)
		}
	}
}

func TestLargePlansAreSmall(t *testing.T) {
	t.Parallel()
	const data = 8 << 24 // bytes in 2^24 complex values of single precision
	for _, dims := range [][]int{{1 << 24}, {4096, 4096}, {256, 256, 256}} {
		p := newComplex[float32](dims, 4, simd.Chosen())
		if held := p.Bytes() + 4*p.ScratchLen(); held > data/16 {
			t.Errorf("shape %v needs %d bytes beside the data's %d", dims, held, data)
		}
	}
}
