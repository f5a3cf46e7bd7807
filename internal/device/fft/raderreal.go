package fft

import (
	"github.com/fftq/fftq/internal/device/kernels"
	"github.com/fftq/fftq/internal/device/simd"
)

// realRader transforms a real array of prime length. It applies [rader]'s method to the Hartley
// transform, Re X - Im X. Both sides of that convolution are real, so it takes two real transforms.
type realRader[T Float] struct {
	inner    *evenReal[T]
	loops    kernels.Set[T]
	powers   []int32 // g^p mod n
	binIndex []int32 // where each bin is in the convolution's output
	kernel   []cx[T] // the half spectrum of cos + sin, divided by 2(n-1)
}

func newRealRader[T Float](n int, level simd.Level) *realRader[T] {
	m := n - 1
	r := &realRader[T]{
		inner:    newEvenReal[T](m, 1, level),
		loops:    kernels.For[T](level),
		powers:   generatorPowers(n),
		binIndex: make([]int32, n),
		kernel:   make([]cx[T], m/2+1),
	}
	taps, spectrum := make([]float64, m), make([]cx[float64], m/2+1)
	for p, power := range r.powers {
		w := root(int(power), n)
		q := (m - p) % m
		taps[q] = w.re - w.im
		r.binIndex[power] = int32(q)
	}
	double := newEvenReal[float64](m, 1, level)
	double.Forward(spectrum, taps, make([]cx[float64], double.WorkLen()))
	spectrum[0] = cx[float64]{re: -1} // the exact value, as in newRader
	for k, v := range spectrum {
		r.kernel[k] = cx[T]{T(v.re / float64(2*m)), T(v.im / float64(2*m))}
	}
	return r
}

func (r *realRader[T]) ForwardReal(dst []cx[T], src []T, scratch []cx[T]) {
	m := len(r.powers)
	buf := asReal(scratch)[:m]
	spectrum := scratch[m/2:][:len(r.kernel)]
	rest := scratch[m+1:]
	for p, j := range r.powers {
		buf[p] = src[j]
	}
	r.inner.Forward(spectrum, buf, rest)
	dst[0] = cx[T]{re: src[0] + spectrum[0].re}
	multiply(r.loops, spectrum, spectrum, r.kernel)
	spectrum[0].re += src[0] / 2
	r.inner.Backward(buf, spectrum, rest)
	// buf holds the Hartley transform, halved. Its values at k and n-k give bin k.
	for k := 1; k < len(dst); k++ {
		a, b := buf[r.binIndex[k]], buf[r.binIndex[m+1-k]]
		dst[k] = cx[T]{a + b, b - a}
	}
}

func (r *realRader[T]) WorkLen() int { return len(r.powers) + 1 + r.inner.WorkLen() }

func (r *realRader[T]) Bytes() int {
	return 4*(len(r.powers)+len(r.binIndex)) + sizeOf[T](len(r.kernel)) + r.inner.Bytes()
}
