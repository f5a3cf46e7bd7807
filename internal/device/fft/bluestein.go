package fft

import (
	"math"
	"slices"

	"github.com/fftq/fftq/internal/device/kernels"
	"github.com/fftq/fftq/internal/device/simd"
)

// bluestein transforms any length n as a circular convolution, whose length m has only
// small factors. Let the chirp be c(j) = exp(-πi j²/n). Since 2jk = j² + k² - (k-j)²,
//
//	X[k] = c(k) Σj x[j] c(j) conj(c(k-j))
//
// j may run over any n consecutive integers. Centring them on the wanted outputs keeps
// k-j, and so m, small. m is about 2n for all outputs, and 1.5n for the first half of them.
type bluestein[T Float] struct {
	m      int
	inner  plan1D[T]
	loops  kernels.Set[T]
	chirp  []cx[T] // c(j) for j from 0 to the largest |k-j|
	kernel []cx[T] // the spectrum of conj(c), divided by m; it is symmetric, so only half is kept
}

// newBluestein plans a transform of length n that gives only that many of its first outputs.
func newBluestein[T Float](n, outputs, goroutines int, level simd.Level) *bluestein[T] {
	maxLag := n - 1 - (n-outputs)/2 // the largest |k-j|
	m := smoothLen(2*maxLag + 1)
	b := &bluestein[T]{
		m:      m,
		inner:  newPlan1D[T](m, goroutines, level),
		loops:  kernels.For[T](level),
		chirp:  make([]cx[T], maxLag+1),
		kernel: make([]cx[T], m/2+1),
	}

	// The kernel's error enters every result, so it is always computed in double precision.
	double, ok := any(b.inner).(plan1D[float64])
	if !ok {
		double = newPlan1D[float64](m, goroutines, level)
	}
	taps, spectrum := make([]cx[float64], m), make([]cx[float64], m)
	for j := range b.chirp {
		square := int64(j) * int64(j) % int64(2*n)
		c := root(int(square), 2*n)
		b.chirp[j] = roundTo[T](c)
		taps[j], taps[(m-j)%m] = c.conj(), c.conj()
	}
	double.Forward(spectrum, taps, make([]cx[float64], double.WorkLen()))
	for k := range b.kernel {
		// Bins k and m-k differ only by rounding error, so their mean is more accurate than either.
		sum := spectrum[k].add(spectrum[(m-k)%m])
		divisor := float64(2 * m)
		b.kernel[k] = cx[T]{T(sum.re / divisor), T(sum.im / divisor)}
	}
	return b
}

// smoothLen returns the cheapest length 2^a·3^b·5^c that is at least n.
func smoothLen(n int) int {
	// A factor adds roughly this much time per point, where a factor of 2 adds 1.
	const cost3, cost5 = 1.9, 2.6
	best, bestCost := 0, math.Inf(1)
	// Try each product of 5s (f5) and 3s (f3), and double it until it reaches n. c5, c3 and c are the costs per point.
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
	multiply(b.loops, scratch, src, b.chirp)
	clear(scratch[len(src):b.m])
	b.convolve(dst, scratch)
}

func (b *bluestein[T]) Backward(dst, src, scratch []cx[T]) {
	b.Forward(dst, src, scratch)
	slices.Reverse(dst[1:])
}

// ForwardReal is Forward for real input. The plan must be one for the first n/2+1 outputs.
func (b *bluestein[T]) ForwardReal(dst []cx[T], src []T, scratch []cx[T]) {
	n := len(src)
	buf := scratch[:b.m]
	for j, c := range b.chirp {
		buf[j] = c.scale(src[j])
	}
	clear(buf[len(b.chirp):])
	// The last inputs count as those at negative j, which wrap round to the end.
	for j := 1; j <= n-len(b.chirp); j++ {
		buf[b.m-j] = b.chirp[j].scale(src[n-j])
	}
	b.convolve(dst, scratch)
}

// convolve finishes a transform. scratch[:m] must hold x[j]·c(j), padded with zeros.
func (b *bluestein[T]) convolve(dst, scratch []cx[T]) {
	m := b.m
	buf, spectrum, rest := scratch[:m], scratch[m:2*m], scratch[2*m:]
	b.inner.Forward(spectrum, buf, rest)
	kept := len(b.kernel)
	multiply(b.loops, spectrum, spectrum[:kept], b.kernel)
	mirrored := asReal(spectrum[kept:])
	b.loops.MultiplyReversed(mirrored, mirrored, asReal(b.kernel[1:m-kept+1]))
	b.inner.Backward(buf, spectrum, rest)
	multiply(b.loops, dst, buf[:len(dst)], b.chirp)
}

func (b *bluestein[T]) WorkLen() int { return 2*b.m + b.inner.WorkLen() }

func (b *bluestein[T]) Bytes() int { return sizeOf[T](len(b.chirp)+len(b.kernel)) + b.inner.Bytes() }
