package fft

import (
	"unsafe"

	"github.com/fftq/fftq/internal/device/kernels"
	"github.com/fftq/fftq/internal/device/simd"
)

// Float is the precision of a plan.
type Float interface{ float32 | float64 }

// cx is a complex number. The built-in types will not do, because Go multiplies
// complex64 in float64, and real and imag do not accept a type parameter.
type cx[T Float] struct{ re, im T }

func (a cx[T]) add(b cx[T]) cx[T] { return cx[T]{a.re + b.re, a.im + b.im} }
func (a cx[T]) scale(f T) cx[T]   { return cx[T]{a.re * f, a.im * f} }
func (a cx[T]) conj() cx[T]       { return cx[T]{a.re, -a.im} }

func (a cx[T]) mul(b cx[T]) cx[T] {
	return cx[T]{a.re*b.re - a.im*b.im, a.re*b.im + a.im*b.re}
}

// setProduct sets a to (re, im) times w. Reading w again after the first store
// takes fewer instructions than keeping copies of it in registers.
func (a *cx[T]) setProduct(re, im T, w *cx[T]) {
	a.re = re*w.re - im*w.im
	a.im = re*w.im + im*w.re
}

// roundTo converts a to the precision T.
func roundTo[T Float](a cx[float64]) cx[T] { return cx[T]{T(a.re), T(a.im)} }

// asComplex views interleaved values as complex ones, without copying.
func asComplex[T Float](x []T) []cx[T] {
	if len(x) < 2 {
		return nil
	}
	return unsafe.Slice((*cx[T])(unsafe.Pointer(&x[0])), len(x)/2) //nolint:gosec // cx[T] is laid out as [2]T.
}

// asReal is the inverse of asComplex. x must not be empty.
func asReal[T Float](x []cx[T]) []T {
	return unsafe.Slice(&x[0].re, 2*len(x)) //nolint:gosec // cx[T] is laid out as [2]T.
}

// wholeLines rounds a number of complex values up to whole cache lines.
func wholeLines[T Float](n int) int {
	perLine := simd.CacheLine / sizeOf[T](1)
	return (n + perLine - 1) / perLine * perLine
}

// multiply sets dst to the products of x and y, which must not be empty.
func multiply[T Float](k kernels.Set[T], dst, x, y []cx[T]) {
	k.Multiply(asReal(dst), asReal(x), asReal(y))
}

// sizeOf returns the bytes in n complex values.
func sizeOf[T Float](n int) int { return n * int(unsafe.Sizeof(cx[T]{})) }
