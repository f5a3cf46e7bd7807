package fft

import "github.com/fftq/fftq/internal/device/simd"

// Real is a plan for real arrays of one shape. Their spectra are complex, with
// a last axis of n/2+1 in place of n, as in numpy.fft.rfftn.
type Real[T Float] struct {
	rows, n    int // the real array is this many rows of length n
	bins       int // in one row of the spectrum
	goroutines int // for the loop over rows
	lastAxis   realPlan1D[T]
	outer      outerAxes[T]
	workLen    int // the complex values of scratch that are work space; each axis uses them in turn
}

// A realPlan1D transforms between n real values and n/2+1 complex ones. dst and src
// must have exactly those lengths. WorkLen and Bytes are as in [plan1D].
type realPlan1D[T Float] interface {
	Forward(dst []cx[T], src []T, scratch []cx[T])
	Backward(dst []T, src, scratch []cx[T])
	WorkLen() int
	Bytes() int
}

// NewReal plans transforms over all axes of a real array of shape dims, which
// must hold one to three lengths of at least 1. The processor must support the level.
func NewReal[T Float](dims []int, level simd.Level) *Real[T] {
	return newReal[T](dims, goroutinesFor(dims), level)
}

func newReal[T Float](dims []int, goroutines int, level simd.Level) *Real[T] {
	last := len(dims) - 1
	p := &Real[T]{rows: product(dims[:last]), n: dims[last], bins: dims[last]/2 + 1}
	p.outer = newOuterAxes[T](dims[:last], p.bins, goroutines, level)
	forRows, forEachRow := assignGoroutines(goroutines, p.rows, p.n)
	p.goroutines = forRows
	if p.n%2 == 0 {
		p.lastAxis = newEvenReal[T](p.n, forEachRow, level)
	} else {
		p.lastAxis = newOddReal[T](p.n, forEachRow, level)
	}
	p.workLen = max(p.goroutines*p.lastAxis.WorkLen(), p.outer.WorkLen())
	return p
}

// Forward sets dst to the half spectrum of the real array src.
func (p *Real[T]) Forward(dst, src, scratch []T) {
	// Slice first, so that a short slice panics in the caller's goroutine and not in one of ours.
	out := asComplex(dst)[:p.rows*p.bins]
	in := src[: p.rows*p.n : len(src)]
	work := asComplex(scratch)[:p.workLen]
	if p.rows == 1 { // a short array takes little longer than the calls that lead to it
		p.lastAxis.Forward(out, in, work)
		return
	}
	if p.goroutines == 1 {
		p.forwardRows(out, in, work, 0, p.rows)
	} else {
		inParallel(p.goroutines, p.rows, work, func(lo, hi int, work []cx[T]) {
			p.forwardRows(out, in, work, lo, hi)
		})
	}
	p.outer.transform(out, out, work, false)
}

// Backward sets dst to the real array whose half spectrum is src, times the
// number of points. As in numpy.fft.irfftn, it ignores the imaginary parts that
// the first and the Nyquist bin of each row have after the other axes are done.
func (p *Real[T]) Backward(dst, src, scratch []T) {
	out := dst[: p.rows*p.n : len(dst)]
	in := asComplex(src)[:p.rows*p.bins]
	work := asComplex(scratch)[:p.workLen]
	if len(p.outer) > 0 {
		// src must not be changed and dst is too small, so the other axes are transformed into scratch.
		spectrum := asComplex(scratch)[len(work):][:len(in)]
		p.outer.transform(spectrum, in, work, true)
		p.backwardLastAxis(out, spectrum, work)
		return
	}
	p.backwardLastAxis(out, in, work)
}

// ScratchLen returns how many values of T a call needs in scratch.
func (p *Real[T]) ScratchLen() int {
	if len(p.outer) > 0 {
		return 2 * (p.workLen + p.rows*p.bins)
	}
	return 2 * p.workLen
}

// Bytes returns roughly how much memory the plan holds.
func (p *Real[T]) Bytes() int { return planOverheadBytes + p.lastAxis.Bytes() + p.outer.Bytes() }

func (p *Real[T]) forwardRows(dst []cx[T], src []T, scratch []cx[T], lo, hi int) {
	for i := lo; i < hi; i++ {
		p.lastAxis.Forward(dst[i*p.bins:][:p.bins], src[i*p.n:][:p.n], scratch)
	}
}

func (p *Real[T]) backwardLastAxis(dst []T, src, scratch []cx[T]) {
	if p.goroutines == 1 {
		p.backwardRows(dst, src, scratch, 0, p.rows)
		return
	}
	inParallel(p.goroutines, p.rows, scratch, func(lo, hi int, scratch []cx[T]) {
		p.backwardRows(dst, src, scratch, lo, hi)
	})
}

func (p *Real[T]) backwardRows(dst []T, src, scratch []cx[T], lo, hi int) {
	for i := lo; i < hi; i++ {
		p.lastAxis.Backward(dst[i*p.n:][:p.n], src[i*p.bins:][:p.bins], scratch)
	}
}
