package fft

import "github.com/fftq/fftq/internal/device/simd"

// planOverheadBytes stands for a plan's structs and slice headers. With it, a
// cache that limits its bytes also limits the number of tiny plans.
const planOverheadBytes = 1024

// outerAxes transforms every axis of a complex array but the last.
type outerAxes[T Float] []*columns[T]

// newOuterAxes plans the axes dims of an array whose last axis, after those, has the length last.
func newOuterAxes[T Float](dims []int, last, goroutines int, level simd.Level) outerAxes[T] {
	var axes outerAxes[T]
	for i, n := range dims {
		if n > 1 {
			// Seen from axis i, the array is a stack of matrices with n rows.
			matrices := product(dims[:i])
			cols := product(dims[i+1:]) * last
			axes = append(axes, newColumns[T](matrices, n, cols, goroutines, level))
		}
	}
	return axes
}

// transform transforms along each axis in turn. dst may be src. If there are no axes, dst is not written.
func (axes outerAxes[T]) transform(dst, src, scratch []cx[T], backward bool) {
	for _, c := range axes {
		c.transform(dst, src, scratch, backward)
		src = dst
	}
}

func (axes outerAxes[T]) WorkLen() int {
	n := 0
	for _, c := range axes {
		n = max(n, c.WorkLen())
	}
	return n
}

func (axes outerAxes[T]) Bytes() int {
	n := 0
	for _, c := range axes {
		n += c.Bytes()
	}
	return n
}
