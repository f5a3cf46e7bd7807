package fft

import "github.com/fftq/fftq/internal/device/simd"

// evenReal transforms real arrays of even length. It reads the n real values as n/2 complex ones, and
// transforms those. It then separates the spectra of the even and the odd samples by their symmetry.
type evenReal[T Float] struct {
	half  int // n/2
	inner plan1D[T]
	// twiddles holds (1 - i·exp(-2πi k/n))/2 for k from 1 to n/4. If inner gives a
	// at k and b at n/2-k, then bin k is conj(b) + (a - conj(b))·twiddle.
	twiddles []cx[T]

	kernels *vectorKernels[T] // nil for plain Go
	vectors int               // of twiddles, that the kernels take
	rest    int               // the first twiddle that is left to plain Go
}

func newEvenReal[T Float](n, goroutines int, level simd.Level) *evenReal[T] {
	e := &evenReal[T]{half: n / 2, inner: newPlan1D[T](n/2, goroutines, level), twiddles: simd.Aligned[cx[T]](n / 4)}
	for k := range e.twiddles {
		w := root(k+1, n)
		e.twiddles[k] = cx[T]{T((1 + w.im) / 2), T(-w.re / 2)}
	}
	e.kernels = widestFor[T](len(e.twiddles), level)
	if e.kernels != nil {
		e.vectors = len(e.twiddles) / e.kernels.lanes
		e.rest = e.vectors * e.kernels.lanes
	}
	return e
}

func (e *evenReal[T]) Forward(dst []cx[T], src []T, scratch []cx[T]) {
	h := e.half
	e.inner.Forward(dst[:h], asComplex(src), scratch)
	z := dst[0]
	dst[0], dst[h] = cx[T]{re: z.re + z.im}, cx[T]{re: z.re - z.im}
	if e.kernels != nil {
		e.kernels.separate(&dst[0].re, &dst[0].re, &e.twiddles[0].re, h, e.vectors)
	}
	low, high := cursorAt(dst[e.rest:], 1), cursorAt(dst[h-e.rest:], 1)
	for _, w := range e.twiddles[e.rest:] {
		low, high = low.plus(sizeOf[T](1)), high.plus(-sizeOf[T](1))
		a, b := *low.at(0), *high.at(0)
		dr, di := a.re-b.re, a.im+b.im
		dr, di = dr*w.re-di*w.im, dr*w.im+di*w.re
		*low.at(0) = cx[T]{b.re + dr, di - b.im}
		*high.at(0) = cx[T]{a.re - dr, di - a.im}
	}
}

func (e *evenReal[T]) Backward(dst []T, src, scratch []cx[T]) {
	h := e.half
	// z is filled in reverse, which makes its forward transform a backward one.
	z := scratch[:h]
	z[0] = cx[T]{src[0].re + src[h].re, src[0].re - src[h].re}
	if e.kernels != nil {
		e.kernels.combine(&z[0].re, &src[0].re, &e.twiddles[0].re, h, e.vectors)
	}
	in, out := cursorAt(src, h+1), cursorAt(z, h)
	low, high := sizeOf[T](e.rest), sizeOf[T](h-e.rest)
	for _, w := range e.twiddles[e.rest:] {
		low, high = low+sizeOf[T](1), high-sizeOf[T](1)
		a, b := *in.at(high), *in.at(low)
		dr, di := a.re-b.re, a.im+b.im
		dr, di = dr*w.re-di*w.im, dr*w.im+di*w.re
		*out.at(low) = cx[T]{2 * (b.re + dr), 2 * (di - b.im)}
		*out.at(high) = cx[T]{2 * (a.re - dr), 2 * (di - a.im)}
	}
	e.inner.Forward(asComplex(dst), z, scratch[h:])
}

func (e *evenReal[T]) WorkLen() int { return e.half + e.inner.WorkLen() }

func (e *evenReal[T]) Bytes() int { return sizeOf[T](len(e.twiddles)) + e.inner.Bytes() }
