package fft

import "github.com/fftq/fftq/internal/device/simd"

// Complex is a plan for complex arrays of one shape.
type Complex[T Float] struct {
	rows, n    int // the array is this many rows of length n
	goroutines int // for the loop over rows
	lastAxis   plan1D[T]
	outer      outerAxes[T]
	workLen    int // complex values of scratch
}

// NewComplex plans transforms over all axes of an array of shape dims, which
// must hold one to three lengths of at least 1. The processor must support the level.
func NewComplex[T Float](dims []int, level simd.Level) *Complex[T] {
	return newComplex[T](dims, goroutinesFor(dims), level)
}

func newComplex[T Float](dims []int, goroutines int, level simd.Level) *Complex[T] {
	// Axes of length 1 at the end change nothing, so leave them out.
	last := len(dims) - 1
	for last > 0 && dims[last] == 1 {
		last--
	}
	p := &Complex[T]{rows: product(dims[:last]), n: dims[last]}
	p.outer = newOuterAxes[T](dims[:last], p.n, goroutines, level)
	forRows, forEachRow := assignGoroutines(goroutines, p.rows, p.n)
	p.goroutines = forRows
	p.lastAxis = newPlan1D[T](p.n, forEachRow, level)
	p.workLen = max(p.goroutines*p.lastAxis.WorkLen(), p.outer.WorkLen())
	return p
}

// Forward sets dst[k] to Σj src[j]·exp(-2πi jk/n) along every axis. Both hold
// two values per point.
func (p *Complex[T]) Forward(dst, src, scratch []T) {
	p.transform(asComplex(dst), asComplex(src), asComplex(scratch), false)
}

// Backward is Forward with exp(+2πi jk/n). It does not divide by n.
func (p *Complex[T]) Backward(dst, src, scratch []T) {
	p.transform(asComplex(dst), asComplex(src), asComplex(scratch), true)
}

// ScratchLen returns how many values of T a call needs in scratch.
func (p *Complex[T]) ScratchLen() int { return 2 * p.workLen }

// Bytes returns roughly how much memory the plan holds.
func (p *Complex[T]) Bytes() int { return planOverheadBytes + p.lastAxis.Bytes() + p.outer.Bytes() }

func (p *Complex[T]) transform(dst, src, scratch []cx[T], backward bool) {
	// Slice first, so that a short slice panics in the caller's goroutine and not in one of ours.
	out, in := dst[:p.rows*p.n], src[:p.rows*p.n]
	work := scratch[:p.workLen]
	if p.rows == 1 { // a short array takes little longer than the calls that lead to it
		p.transformRow(out, in, work, backward)
		return
	}
	if p.goroutines == 1 {
		p.transformRows(out, in, work, backward, 0, p.rows)
	} else {
		inParallel(p.goroutines, p.rows, work, func(lo, hi int, work []cx[T]) {
			p.transformRows(out, in, work, backward, lo, hi)
		})
	}
	p.outer.transform(out, out, work, backward)
}

func (p *Complex[T]) transformRows(dst, src, scratch []cx[T], backward bool, lo, hi int) {
	for i := lo; i < hi; i++ {
		p.transformRow(dst[i*p.n:][:p.n], src[i*p.n:][:p.n], scratch, backward)
	}
}

func (p *Complex[T]) transformRow(dst, src, scratch []cx[T], backward bool) {
	if backward {
		p.lastAxis.Backward(dst, src, scratch)
	} else {
		p.lastAxis.Forward(dst, src, scratch)
	}
}
