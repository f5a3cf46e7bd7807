package fft

import "math"

// bluestein transforms any length n as a circular convolution of a smooth
// length m. With c(j) = exp(-πi j²/n), and as 2jk = j² + k² - (k-j)²,
//
//	X[k] = c(k) Σj x[j] c(j) conj(c(k-j))
//
// j may run over any n consecutive integers. Centring them on the outputs that
// are wanted keeps k-j small: m is about 2n for all, and 1.5n for the first half.
type bluestein[T Float] struct {
	m      int
	inner  line[T]
	chirp  []cx[T] // c(j) for j from 0 to the largest |k-j|
	kernel []cx[T] // spectrum of conj(c), over m; it is even, so only half is kept
}

// newBluestein plans the first outputs values of a transform of length n.
func newBluestein[T Float](n, outputs, workers int) *bluestein[T] {
	reach := n - 1 - (n-outputs)/2
	m := smoothLen(2*reach + 1)
	b := &bluestein[T]{m: m, inner: newLine[T](m, workers), chirp: make([]cx[T], reach+1), kernel: make([]cx[T], m/2+1)}

	// The kernel's error enters every result, so it is always made in double.
	wide, ok := any(b.inner).(line[float64])
	if !ok {
		wide = newLine[float64](m, workers)
	}
	taps, spectrum := make([]cx[float64], m), make([]cx[float64], m)
	for j := range b.chirp {
		c := root(int(int64(j)*int64(j)%int64(2*n)), 2*n)
		b.chirp[j] = narrow[T](c)
		taps[j], taps[(m-j)%m] = c.conj(), c.conj()
	}
	wide.Forward(spectrum, taps, make([]cx[float64], wide.WorkLen()))
	for k := range b.kernel {
		// The two halves differ only by rounding, which their mean reduces.
		v, div := spectrum[k].add(spectrum[(m-k)%m]), float64(2*m)
		b.kernel[k] = cx[T]{T(v.re / div), T(v.im / div)}
	}
	return b
}

// smoothLen returns the cheapest length 2^a·3^b·5^c that is at least n.
func smoothLen(n int) int {
	// Rough time per point that a factor adds, relative to a factor of two.
	const cost3, cost5 = 1.9, 2.6
	best, bestCost := 0, math.Inf(1)
	for f5, c5 := 1, 0.0; f5 < 2*n; f5, c5 = 5*f5, c5+cost5 {
		for f3, c3 := f5, c5; f3 < 2*n; f3, c3 = 3*f3, c3+cost3 {
			m, c := f3, c3
			for m < n {
				m, c = 2*m, c+1
			}
			if cost := c * float64(m); cost < bestCost {
				best, bestCost = m, cost
			}
		}
	}
	return best
}

func (b *bluestein[T]) Forward(dst, src, scratch []cx[T]) {
	buf := scratch[:len(src)]
	for j, c := range b.chirp[:len(buf)] {
		buf[j] = src[j].mul(c)
	}
	clear(scratch[len(src):b.m])
	b.convolve(dst, scratch)
}

// ForwardReal is Forward for real input and a plan of the first n/2+1 outputs.
func (b *bluestein[T]) ForwardReal(dst []cx[T], src []T, scratch []cx[T]) {
	n, buf := len(src), scratch[:b.m]
	for j, c := range b.chirp {
		buf[j] = c.scale(src[j])
	}
	clear(buf[len(b.chirp):])
	for j := 1; j <= n-len(b.chirp); j++ {
		buf[b.m-j] = b.chirp[j].scale(src[n-j])
	}
	b.convolve(dst, scratch)
}

// convolve finishes the transform whose x[j]·c(j) are in scratch[:m].
func (b *bluestein[T]) convolve(dst, scratch []cx[T]) {
	m := b.m
	buf, spectrum, rest := scratch[:m], scratch[m:2*m], scratch[2*m:]
	b.inner.Forward(spectrum, buf, rest)
	// Storing the product in reverse makes the second transform a backward one.
	buf[0] = spectrum[0].mul(b.kernel[0])
	for k := 1; k < len(b.kernel); k++ {
		h := b.kernel[k]
		buf[m-k] = spectrum[k].mul(h)
		buf[k] = spectrum[m-k].mul(h)
	}
	b.inner.Forward(spectrum, buf, rest)
	spectrum = spectrum[:len(dst)]
	for k, c := range b.chirp[:len(dst)] {
		dst[k] = spectrum[k].mul(c)
	}
}

func (b *bluestein[T]) WorkLen() int { return 2*b.m + b.inner.WorkLen() }

func (b *bluestein[T]) Bytes() int { return sizeOf[T](len(b.chirp)+len(b.kernel)) + b.inner.Bytes() }
