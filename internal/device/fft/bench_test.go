package fft

import (
	"fmt"
	"strings"
	"testing"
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
		b.Run("complex/single/"+name, func(b *testing.B) { timeForward(b, NewComplex[float32](dims), 2*n) })
		b.Run("complex/double/"+name, func(b *testing.B) { timeForward(b, NewComplex[float64](dims), 2*n) })
		b.Run("real/single/"+name, func(b *testing.B) { timeForward(b, NewReal[float32](dims), n) })
		b.Run("real/double/"+name, func(b *testing.B) { timeForward(b, NewReal[float64](dims), n) })
	}
}

func timeForward[T Float](b *testing.B, p plan[T], values int) {
	b.Helper()
	src, dst, scratch := convert[T](noise(values)), nans[T](2*values), nans[T](p.ScratchLen())
	b.ReportAllocs()
	for b.Loop() {
		p.Forward(dst, src, scratch)
	}
}
