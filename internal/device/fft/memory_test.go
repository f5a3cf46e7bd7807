package fft

import (
	"runtime"
	"testing"

	"github.com/fftq/fftq/internal/device/simd"
)

func TestMemoryOfBoundsEveryKindOfPlan(t *testing.T) {
	shapes := [][]int{
		{1 << 22}, {3 * 20_011}, {16 * 20_011}, {131_101}, {65_537}, {127 * 113}, {1001 * 1001}, {2 * 10_007},
		{1024, 1024}, {10_007, 3}, {3, 10_007}, {10_007, 1}, {1, 1, 4099}, {31, 257, 33}, {1 << 16, 17},
	}
	for n := 1; n < 5000; n += 1 + n/8 {
		shapes = append(shapes, []int{n}, []int{n, 5})
	}
	for _, dims := range shapes {
		for _, level := range []simd.Level{simd.Off, simd.Chosen()} {
			checkMemory[float32](t, dims, level)
			checkMemory[float64](t, dims, level)
		}
	}
}

func checkMemory[T Float](t *testing.T, dims []int, level simd.Level) {
	t.Helper()
	for _, isComplex := range []bool{true, false} {
		var before, after runtime.MemStats
		var plan interface {
			ScratchLen() int
			Bytes() int
		}
		runtime.ReadMemStats(&before)
		if isComplex {
			plan = NewComplex[T](dims, level)
		} else {
			plan = NewReal[T](dims, level)
		}
		runtime.ReadMemStats(&after)

		const rounding = 128 << 10 // to the allocator's sizes
		bound := MemoryOf[T](dims, isComplex)
		allocated, scratch := int(after.TotalAlloc-before.TotalAlloc), sizeOf[T](plan.ScratchLen())/2
		if plan.Bytes() > bound.Tables || scratch > bound.Scratch || allocated > bound.Tables+bound.Planning+rounding {
			t.Errorf("%T of %v at %v: tables %d, scratch %d and allocated %d, for a bound of %+v", plan, dims, level, plan.Bytes(), scratch, allocated, bound)
		}
	}
}
