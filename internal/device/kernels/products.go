package kernels

import (
	"math"

	"gonum.org/v1/gonum/blas/gonum"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// Multiply sets dst to the products of the complex numbers in x and y. dst may be x.
func (k Set[T]) Multiply(dst, x, y []T) {
	dst, y = exactly(dst, len(x)), exactly(y, len(x))
	head := k.head(len(x))
	if head > 0 {
		k.vector.multiply(dst, x[:head], y)
	}
	out, factors := pairsOf(dst[head:]), pairsOf(y[head:])
	for i, v := range pairsOf(x[head:]) {
		w := factors[i]
		out[i] = pair[T]{v.a*w.a - v.b*w.b, v.a*w.b + v.b*w.a}
	}
}

// MultiplyReversed is Multiply with the complex numbers of y in reverse order. y is as long as x.
func (k Set[T]) MultiplyReversed(dst, x, y []T) {
	dst, y = exactly(dst, len(x)), exactly(y, len(x))
	head := k.head(len(x))
	if head > 0 {
		k.vector.multiplyReversed(dst, x[:head], y)
	}
	out, factors := pairsOf(dst[head:]), pairsOf(y[:len(y)-head])
	for i, v := range pairsOf(x[head:]) {
		w := factors[len(factors)-1-i]
		out[i] = pair[T]{v.a*w.a - v.b*w.b, v.a*w.b + v.b*w.a}
	}
}

// Cross sets dst to conj(x)·y·factor. If x equals y, the imaginary parts are exactly zero.
func (k Set[T]) Cross(dst, x, y []T, factor T) {
	dst, y = exactly(dst, len(x)), exactly(y, len(x))
	head := k.head(len(x))
	if head > 0 {
		k.vector.cross(dst, x[:head], y, factor)
	}
	out, right := pairsOf(dst[head:]), pairsOf(y[head:])
	for i, v := range pairsOf(x[head:]) {
		w := right[i]
		im := T(v.a*w.b) - T(v.b*w.a) //nolint:unconvert // The conversions forbid a fused multiply-add.
		out[i] = pair[T]{(v.a*w.a + v.b*w.b) * factor, im * factor}
	}
}

// Dot returns Σ x·y. A long sum loses no more digits than a short one.
func (k Set[T]) Dot(x, y []T) float64 {
	y = exactly(y, len(x))
	block := min(k.block(), 512) // this sum is an output, and not only a check
	var total sample.KahanSum
	for start := 0; start < len(x); start += block {
		end := min(start+block, len(x))
		total.Add(k.dot(x[start:end], y[start:end]))
	}
	return total.Sum
}

func (k Set[T]) dot(x, y []T) (sum float64) {
	if k.vector == nil {
		return blasDot(x, y)
	}
	head := k.head(len(x))
	if head > 0 {
		sum = k.vector.dot(x[:head], y)
	}
	for i := head; i < len(x); i++ {
		sum += float64(x[i]) * float64(y[i])
	}
	return sum
}

func blasDot[T device.Float](x, y []T) float64 {
	var blas gonum.Implementation
	if singles, isSingle := any(x).([]float32); isSingle {
		return float64(blas.Sdot(len(x), singles, 1, any(y).([]float32), 1))
	}
	return blas.Ddot(len(x), any(x).([]float64), 1, any(y).([]float64), 1)
}

// Powers fills dst with |x|²·factor, for complex x.
func (k Set[T]) Powers(dst, x []T, factor T) {
	x = exactly(x, 2*len(dst))
	head := k.head(len(dst))
	if head > 0 {
		k.vector.powers(dst[:head], x, factor)
	}
	for i, v := range pairsOf(x[2*head:]) {
		dst[head+i] = (v.a*v.a + v.b*v.b) * factor
	}
}

// Magnitudes fills dst with |x|, for complex x. It computes in double precision.
func (k Set[T]) Magnitudes(dst, x []T) {
	x = exactly(x, 2*len(dst))
	head := k.head(len(dst))
	if head > 0 {
		k.vector.magnitudes(dst[:head], x)
	}
	for i, v := range pairsOf(x[2*head:]) {
		re, im := float64(v.a), float64(v.b)
		dst[head+i] = T(math.Sqrt(re*re + im*im))
	}
}

// Squares sets dst to x², for real x.
func (k Set[T]) Squares(dst, x []T) {
	dst = exactly(dst, len(x))
	head := k.head(len(x))
	if head > 0 {
		k.vector.squares(dst, x[:head])
	}
	for i := head; i < len(x); i++ {
		dst[i] = x[i] * x[i]
	}
}

// Absolutes sets dst to |x|, for real x.
func (k Set[T]) Absolutes(dst, x []T) {
	dst = exactly(dst, len(x))
	head := k.head(len(x))
	if head > 0 {
		k.vector.absolutes(dst, x[:head])
	}
	for i := head; i < len(x); i++ {
		dst[i] = T(math.Abs(float64(x[i])))
	}
}
