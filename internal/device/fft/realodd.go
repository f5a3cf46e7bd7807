package fft

import "github.com/fftq/fftq/internal/device/simd"

// minRealFourStep is the shortest odd length at which realFourStep saves more
// time in arithmetic than it spends on copies, in plain Go.
const minRealFourStep = 500

// A halfSpectrumPlan computes the first n/2+1 bins of a real array of odd length n.
// WorkLen and Bytes are as in [plan1D].
type halfSpectrumPlan[T Float] interface {
	ForwardReal(dst []cx[T], src []T, scratch []cx[T])
	WorkLen() int
	Bytes() int
}

// oddReal transforms real arrays of odd length.
type oddReal[T Float] struct {
	bins int
	plan halfSpectrumPlan[T]
}

func newOddReal[T Float](n, goroutines int, level simd.Level) *oddReal[T] {
	o := &oddReal[T]{bins: n/2 + 1}
	switch cols := factorNearRoot(n); {
	case level > simd.Off && n <= maxStockham && !hasSlowFactors(n):
		o.plan = realAsComplex[T]{newStockham[T](n, 1, level)} // twice the arithmetic, but its passes can use vectors
	case n >= minRealFourStep && cols > 1:
		o.plan = newRealFourStep[T](n/cols, cols, goroutines, level)
	case hasSlowFactors(n) && suitsRader(n):
		o.plan = newRealRader[T](n, level)
	case hasSlowFactors(n):
		o.plan = newBluestein[T](n, o.bins, goroutines, level)
	default:
		o.plan = realAsComplex[T]{newStockham[T](n, 1, level)}
	}
	return o
}

func (o *oddReal[T]) Forward(dst []cx[T], src []T, scratch []cx[T]) {
	o.plan.ForwardReal(dst, src, scratch)
	dst[0].im = 0 // Bluestein's method leaves rounding error here.
}

// Backward uses the Hartley transform, Re X - Im X, which is real and is its
// own inverse. So a forward real transform does the work here too.
func (o *oddReal[T]) Backward(dst []T, src, scratch []cx[T]) {
	spectrum := scratch[:o.bins]
	hartley(dst, src)
	o.plan.ForwardReal(spectrum, dst, scratch[o.bins:])
	hartley(dst, spectrum)
}

// hartley sets dst to the Hartley transform of the real array that has this half spectrum.
func hartley[T Float](dst []T, spectrum []cx[T]) {
	dst[0] = spectrum[0].re
	for k := 1; k < len(spectrum); k++ {
		v := spectrum[k]
		dst[k], dst[len(dst)-k] = v.re-v.im, v.re+v.im
	}
}

func (o *oddReal[T]) WorkLen() int { return o.bins + o.plan.WorkLen() }

func (o *oddReal[T]) Bytes() int { return o.plan.Bytes() }

// realAsComplex transforms a real array as a complex one whose imaginary parts are zero.
type realAsComplex[T Float] struct{ inner *stockham[T] }

func (r realAsComplex[T]) ForwardReal(dst []cx[T], src []T, scratch []cx[T]) {
	in, spare := scratch[:len(src)], scratch[len(src):][:len(src)]
	for j, v := range src {
		in[j] = cx[T]{re: v}
	}
	copy(dst, r.inner.runPasses(in, spare, in, 1))
}

func (r realAsComplex[T]) WorkLen() int { return 2 * r.inner.n }

func (r realAsComplex[T]) Bytes() int { return r.inner.Bytes() }

// realFourStep is [fourStep] for real input, at about half the cost. Its first round of
// transforms takes each pair of real columns as one complex column. Half of the resulting
// rows are conjugates of the other half, so the second round transforms only one half.
type realFourStep[T Float] struct {
	first, second *columns[T]
	roots         rootTable[T]
}

func newRealFourStep[T Float](rows, cols, goroutines int, level simd.Level) *realFourStep[T] {
	return &realFourStep[T]{
		first:  newColumns[T](1, rows, cols/2+1, goroutines, level),
		second: newColumns[T](1, cols, rows/2+1, goroutines, level),
		roots:  newRootTable[T](rows * cols),
	}
}

func (s *realFourStep[T]) ForwardReal(dst []cx[T], src []T, scratch []cx[T]) {
	rows, cols := s.first.rows, s.second.rows // of the real matrix
	pairs := s.first.cols                     // of real columns
	kept := s.second.cols                     // the rows that the second round transforms
	packed, scratch := scratch[:rows*pairs], scratch[rows*pairs:]
	transposed, scratch := scratch[:(cols+1)*kept], scratch[(cols+1)*kept:]

	// Pack the columns in pairs, and transform them.
	for j := range rows {
		row := asReal(packed[j*pairs:][:pairs])
		copy(row, src[j*cols:][:cols])
		row[cols] = 0 // the last column has no partner
	}
	s.first.transform(packed, packed, scratch, false)

	// Separate each pair's two spectra, and store them transposed.
	for p := range pairs {
		left, right := transposed[2*p*kept:][:kept], transposed[(2*p+1)*kept:][:kept]
		left[0], right[0] = cx[T]{re: packed[p].re}, cx[T]{re: packed[p].im}
		for k := 1; k < kept; k++ {
			a, b := packed[k*pairs+p].scale(0.5), packed[(rows-k)*pairs+p].scale(0.5)
			left[k], right[k] = cx[T]{a.re + b.re, a.im - b.im}, cx[T]{a.im + b.im, b.re - a.re}
		}
	}

	// Twiddle, and transform again.
	for j := 1; j < cols; j++ {
		row := transposed[j*kept:][:kept]
		s.roots.twiddle(row, row, 1, j)
	}
	s.second.transform(transposed, transposed, scratch, false)

	// Row j now holds the first half of the bins from j·rows up to (j+1)·rows.
	// The second half of them is row cols-1-j, reversed and conjugated.
	for j := range pairs {
		copy(dst[j*rows:], transposed[j*kept:][:kept])
	}
	for j := range pairs - 1 {
		out, mirror := dst[j*rows:][:rows], transposed[(cols-1-j)*kept:][:kept]
		for k := 1; k < kept; k++ {
			out[rows-k] = mirror[k].conj()
		}
	}
}

func (s *realFourStep[T]) WorkLen() int {
	packed := s.first.rows * s.first.cols
	transposed := (s.second.rows + 1) * s.second.cols
	return packed + transposed + max(s.first.WorkLen(), s.second.WorkLen())
}

func (s *realFourStep[T]) Bytes() int { return s.first.Bytes() + s.second.Bytes() + s.roots.Bytes() }
