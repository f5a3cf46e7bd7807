package fft

// realRader is [rader] for the Hartley transform, Re X - Im X. Its kernel is
// real, so the convolution takes two real transforms.
type realRader[T Float] struct {
	inner  *evenReal[T]
	powers []int32
	places []int32 // of each bin in the convolution
	kernel []cx[T] // half spectrum of cos + sin, over 2(n-1)
}

func newRealRader[T Float](n int) *realRader[T] {
	m := n - 1
	r := &realRader[T]{inner: newEvenReal[T](m, 1), powers: generatorPowers(n), places: make([]int32, n), kernel: make([]cx[T], m/2+1)}
	taps, spectrum := make([]float64, m), make([]cx[float64], m/2+1)
	for p, power := range r.powers {
		w, q := root(int(power), n), (m-p)%m
		taps[q], r.places[power] = w.re-w.im, int32(q)
	}
	wide := newEvenReal[float64](m, 1)
	wide.Forward(spectrum, taps, make([]cx[float64], wide.WorkLen()))
	spectrum[0] = cx[float64]{re: -1}
	for k, v := range spectrum {
		r.kernel[k] = cx[T]{T(v.re / float64(2*m)), T(v.im / float64(2*m))}
	}
	return r
}

func (r *realRader[T]) ForwardReal(dst []cx[T], src []T, scratch []cx[T]) {
	m := len(r.powers)
	buf, spectrum, rest := asReal(scratch)[:m], scratch[m/2:][:len(r.kernel)], scratch[m+1:]
	for p, j := range r.powers {
		buf[p] = src[j]
	}
	r.inner.Forward(spectrum, buf, rest)
	dst[0] = cx[T]{re: src[0] + spectrum[0].re}
	for k, h := range r.kernel {
		spectrum[k] = spectrum[k].mul(h)
	}
	spectrum[0].re += src[0] / 2
	r.inner.Backward(buf, spectrum, rest)
	for k := 1; k < len(dst); k++ {
		a, b := buf[r.places[k]], buf[r.places[m+1-k]]
		dst[k] = cx[T]{a + b, b - a}
	}
}

func (r *realRader[T]) WorkLen() int { return len(r.powers) + 1 + r.inner.WorkLen() }

func (r *realRader[T]) Bytes() int {
	return 4*(len(r.powers)+len(r.places)) + sizeOf[T](len(r.kernel)) + r.inner.Bytes()
}
