package fft

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/device/simd"
)

// BenchmarkTransform times forward transforms. Use -cpu 1 for one core.
func BenchmarkTransform(b *testing.B) {
	shapes := [][]int{{400}, {1000}, {1009}, {10007}, {512, 512}, {64, 64, 64}}
	for n := 64; n <= 1<<20; n *= 2 {
		shapes = append(shapes, []int{n})
	}
	for _, dims := range shapes {
		n := product(dims)
		name := strings.ReplaceAll(strings.Trim(fmt.Sprint(dims), "[]"), " ", "x")
		b.Run("complex/single/"+name, func(b *testing.B) { timeForward(b, NewComplex[float32](dims, simd.Chosen()), 2*n) })
		b.Run("complex/double/"+name, func(b *testing.B) { timeForward(b, NewComplex[float64](dims, simd.Chosen()), 2*n) })
		b.Run("real/single/"+name, func(b *testing.B) { timeForward(b, NewReal[float32](dims, simd.Chosen()), n) })
		b.Run("real/double/"+name, func(b *testing.B) { timeForward(b, NewReal[float64](dims, simd.Chosen()), n) })
	}
}

func timeForward[T Float](b *testing.B, p plan[T], values int) {
	b.Helper()
	src, dst, scratch := simd.Aligned[T](values), simd.Aligned[T](2*values), simd.Aligned[T](p.ScratchLen())
	copy(src, convert[T](noise(values)))
	b.ReportAllocs()
	for b.Loop() {
		p.Forward(dst, src, scratch)
	}
}
