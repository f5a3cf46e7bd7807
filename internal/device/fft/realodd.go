package fft

// minRealSplit is the shortest odd length at which halving the arithmetic pays
// for splitReal's copies.
const minRealSplit = 500

// A halfLine yields the first n/2+1 bins of a real array of odd length n.
type halfLine[T Float] interface {
	ForwardReal(dst []cx[T], src []T, scratch []cx[T])
	WorkLen() int
	Bytes() int
}

// oddReal transforms real arrays of odd length.
type oddReal[T Float] struct {
	bins int
	half halfLine[T]
}

func newOddReal[T Float](n, workers int) *oddReal[T] {
	o := &oddReal[T]{bins: n/2 + 1}
	switch cols := middleFactor(n); {
	case n >= minRealSplit && cols > 1:
		o.half = newSplitReal[T](n/cols, cols, workers)
	case needsBluestein(n) && suitsRader(n):
		o.half = newRealRader[T](n)
	case needsBluestein(n):
		o.half = newBluestein[T](n, o.bins, workers)
	default:
		o.half = widened[T]{newStockham[T](n)}
	}
	return o
}

func (o *oddReal[T]) Forward(dst []cx[T], src []T, scratch []cx[T]) {
	o.half.ForwardReal(dst, src, scratch)
	dst[0].im = 0 // Bluestein's method leaves rounding error here.
}

// Backward goes by way of the Hartley transform, Re X - Im X, which is real and
// is its own inverse. So a forward real transform does the work here too.
func (o *oddReal[T]) Backward(dst []T, src, scratch []cx[T]) {
	spectrum := scratch[:o.bins]
	hartley(dst, src)
	o.half.ForwardReal(spectrum, dst, scratch[o.bins:])
	hartley(dst, spectrum)
}

func hartley[T Float](dst []T, spectrum []cx[T]) {
	dst[0] = spectrum[0].re
	for k := 1; k < len(spectrum); k++ {
		v := spectrum[k]
		dst[k], dst[len(dst)-k] = v.re-v.im, v.re+v.im
	}
}

func (o *oddReal[T]) WorkLen() int { return o.bins + o.half.WorkLen() }

func (o *oddReal[T]) Bytes() int { return o.half.Bytes() }

// widened gives a short real array zero imaginary parts and transforms that.
type widened[T Float] struct{ *stockham[T] }

func (w widened[T]) ForwardReal(dst []cx[T], src []T, scratch []cx[T]) {
	in, spare := scratch[:len(src)], scratch[len(src):][:len(src)]
	for j, v := range src {
		in[j] = cx[T]{re: v}
	}
	copy(dst, w.sweep(in, spare, in, 1))
}

func (w widened[T]) WorkLen() int { return 2 * w.n }

// splitReal is the four-step method at about half the cost. The first round
// transforms two real columns as one complex column, and the second takes only
// the half of the rows that does not mirror the other.
type splitReal[T Float] struct {
	first, second *columns[T]
	roots         rootTable[T]
}

func newSplitReal[T Float](rows, cols, workers int) *splitReal[T] {
	return &splitReal[T]{
		first:  newColumns[T](1, rows, cols/2+1, workers),
		second: newColumns[T](1, cols, rows/2+1, workers),
		roots:  newRootTable[T](rows * cols),
	}
}

func (s *splitReal[T]) ForwardReal(dst []cx[T], src []T, scratch []cx[T]) {
	rows, pairs, cols, kept := s.first.rows, s.first.cols, s.second.rows, s.second.cols
	packed, scratch := scratch[:rows*pairs], scratch[rows*pairs:]
	turned, scratch := scratch[:(cols+1)*kept], scratch[(cols+1)*kept:]

	for j := range rows {
		row := asReal(packed[j*pairs:][:pairs])
		copy(row, src[j*cols:][:cols])
		row[cols] = 0 // the last column has no partner
	}
	s.first.transform(packed, packed, scratch, false)

	for p := range pairs {
		left, right := turned[2*p*kept:][:kept], turned[(2*p+1)*kept:][:kept]
		left[0], right[0] = cx[T]{re: packed[p].re}, cx[T]{re: packed[p].im}
		for k := 1; k < kept; k++ {
			a, b := packed[k*pairs+p].scale(0.5), packed[(rows-k)*pairs+p].scale(0.5)
			left[k], right[k] = cx[T]{a.re + b.re, a.im - b.im}, cx[T]{a.im + b.im, b.re - a.re}
		}
	}
	for j := 1; j < cols; j++ {
		row := turned[j*kept:][:kept]
		s.roots.rotate(row, row, 1, j)
	}
	s.second.transform(turned, turned, scratch, false)

	// Row j holds the bins from j·rows on. The gap up to the next row's bins is
	// the mirror image of row cols-1-j.
	for j := range pairs {
		copy(dst[j*rows:], turned[j*kept:][:kept])
	}
	for j := range pairs - 1 {
		out, mirror := dst[j*rows:][:rows], turned[(cols-1-j)*kept:][:kept]
		for k := 1; k < kept; k++ {
			out[rows-k] = mirror[k].conj()
		}
	}
}

func (s *splitReal[T]) WorkLen() int {
	packed, turned := s.first.rows*s.first.cols, (s.second.rows+1)*s.second.cols
	return packed + turned + max(s.first.WorkLen(), s.second.WorkLen())
}

func (s *splitReal[T]) Bytes() int { return s.first.Bytes() + s.second.Bytes() + s.roots.Bytes() }
