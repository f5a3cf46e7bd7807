package fft

import (
	"slices"

	"github.com/fftq/fftq/internal/device/kernels"
	"github.com/fftq/fftq/internal/device/simd"
)

// maxRader is the longest length for Rader's method, whose permutations are slow once they do not fit in the cache.
const maxRader = 1 << 17

// suitsRader reports whether n is a prime, and n-1 has no prime factor above 7. Rader's
// method is then the faster, since its convolution is half as long as Bluestein's.
func suitsRader(n int) bool {
	return n > 8 && n <= maxRader && len(radices(n)) == 1 && slices.Max(radices(n-1)) <= 8
}

// generatorPowers returns g^p mod n for p from 0 to n-2. n must be an odd prime. g is
// its smallest generator: the smallest number for which those powers are all different.
func generatorPowers(n int) []int32 {
	powers := make([]int32, 0, n-1)
	for g := 2; len(powers) < n-1; g++ {
		powers = append(powers[:0], 1)
		for v := g; v != 1; v = v * g % n {
			powers = append(powers, int32(v))
		}
	}
	return powers
}

// rader transforms a prime length n as a circular convolution of length n-1:
//
//	X[g^-q] = x[0] + Σp x[g^p] exp(-2πi g^(p-q)/n)
type rader[T Float] struct {
	inner  *stockham[T]
	loops  kernels.Set[T]
	powers []int32 // g^p mod n
	kernel []cx[T] // the spectrum of the roots of unity, divided by n-1
}

func newRader[T Float](n int, level simd.Level) *rader[T] {
	m := n - 1
	r := &rader[T]{inner: newStockham[T](m, 1, level), loops: kernels.For[T](level), powers: generatorPowers(n), kernel: make([]cx[T], m)}
	taps, spectrum := make([]cx[float64], m), make([]cx[float64], m)
	for p, power := range r.powers {
		taps[(m-p)%m] = root(int(power), n)
	}
	// The kernel's error enters every result, so it is always computed in double precision.
	newStockham[float64](m, 1, level).Forward(spectrum, taps, make([]cx[float64], m))
	spectrum[0] = cx[float64]{re: -1} // the exact value: all the roots but 1 add up to -1
	for k, v := range spectrum {
		r.kernel[k] = cx[T]{T(v.re / float64(m)), T(v.im / float64(m))}
	}
	return r
}

func (r *rader[T]) Forward(dst, src, scratch []cx[T]) {
	m := len(r.powers)
	buf, spectrum, rest := scratch[:m], scratch[m:][:m], scratch[2*m:]
	for p, j := range r.powers {
		buf[p] = src[j]
	}
	r.inner.Forward(spectrum, buf, rest)
	dst[0] = src[0].add(spectrum[0])
	multiply(r.loops, buf, spectrum, r.kernel)
	buf[0] = buf[0].add(src[0])
	// A second forward transform gives the convolution in reverse, so X[g^q] is at q.
	r.inner.Forward(spectrum, buf, rest)
	for q, k := range r.powers {
		dst[k] = spectrum[q]
	}
}

func (r *rader[T]) Backward(dst, src, scratch []cx[T]) {
	r.Forward(dst, src, scratch)
	slices.Reverse(dst[1:])
}

func (r *rader[T]) WorkLen() int { return 2*len(r.powers) + r.inner.WorkLen() }

func (r *rader[T]) Bytes() int { return 4*len(r.powers) + sizeOf[T](len(r.kernel)) + r.inner.Bytes() }
