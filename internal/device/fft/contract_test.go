package fft

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/fftq/fftq/internal/device/simd"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// eachMethod calls f with a complex and a real plan, for shapes that between them use every method.
// values is a length that is enough for any src or dst of that plan.
func eachMethod(t *testing.T, f func(t *testing.T, p plan[float32], values int)) {
	t.Helper()
	for _, dims := range [][]int{{1}, {64}, {77}, {525}, {131}, {257}, {6, 10}, {131, 3, 5}} {
		values := 2 * product(dims)
		t.Run(fmt.Sprint("complex", dims), func(t *testing.T) { f(t, NewComplex[float32](dims, simd.Chosen()), values) })
		t.Run(fmt.Sprint("real", dims), func(t *testing.T) { f(t, NewReal[float32](dims, simd.Chosen()), values) })
	}
}

func TestCallsDoNotAllocate(t *testing.T) {
	eachMethod(t, func(t *testing.T, p plan[float32], values int) {
		t.Helper()
		src, dst, scratch := convert[float32](noise(values)), nans[float32](values), nans[float32](p.ScratchLen())
		allocs := testing.AllocsPerRun(5, func() {
			p.Forward(dst, src, scratch)
			p.Backward(dst, src, scratch)
		})
		if allocs != 0 {
			t.Errorf("%v allocations, want none", allocs)
		}
	})
}

func TestGoroutinesShareAPlan(t *testing.T) {
	t.Parallel()
	eachMethod(t, func(t *testing.T, p plan[float32], values int) {
		t.Helper()
		src := convert[float32](noise(values))
		roundTrip := func() []float32 {
			spectrum, back, scratch := make([]float32, values), make([]float32, values), nans[float32](p.ScratchLen())
			p.Forward(spectrum, src, scratch)
			p.Backward(back, spectrum, scratch)
			return back
		}
		want := roundTrip()
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				if !slices.Equal(roundTrip(), want) {
					t.Error("a concurrent call gave another result")
				}
			})
		}
		wg.Wait()
	})
}

// The passes do not check bounds, so a short slice must be caught before them,
// even one with capacity to spare.
func TestShortSlicesPanic(t *testing.T) {
	t.Parallel()
	c, r := NewComplex[float32]([]int{16}, simd.Chosen()), NewReal[float32]([]int{16}, simd.Chosen())
	for name, call := range map[string]struct {
		transform func(dst, src, scratch []float32)
		lengths   [3]int
	}{
		"complex":       {c.Forward, [3]int{32, 32, c.ScratchLen()}},
		"real forward":  {r.Forward, [3]int{18, 16, r.ScratchLen()}},
		"real backward": {r.Backward, [3]int{16, 18, r.ScratchLen()}},
	} {
		for short, arg := range []string{"dst", "src", "scratch"} {
			t.Run(name+" "+arg, func(t *testing.T) {
				defer func() {
					if recover() == nil {
						t.Error("no panic")
					}
				}()
				n := call.lengths
				n[short]--
				call.transform(make([]float32, n[0], 99), make([]float32, n[1], 99), make([]float32, n[2], 99))
			})
		}
	}
}
