package fft

import "slices"

// Complex is a plan for complex arrays of one shape.
type Complex[T Float] struct {
	rows, n int // the array as rows along its last axis
	workers int // for the loop over rows
	line    line[T]
	outer   outerAxes[T]
}

// NewComplex plans transforms over all axes of an array of shape dims, which
// must hold one to three lengths of at least 1.
func NewComplex[T Float](dims []int) *Complex[T] {
	return newComplex[T](dims, workersFor(dims))
}

func newComplex[T Float](dims []int, workers int) *Complex[T] {
	last := len(dims) - 1
	for last > 0 && dims[last] == 1 {
		last--
	}
	p := &Complex[T]{rows: product(dims[:last]), n: dims[last]}
	p.outer = newOuterAxes[T](dims[:last], p.n, workers)
	p.workers, workers = divide(workers, p.rows, p.n)
	p.line = newLine[T](p.n, workers)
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
func (p *Complex[T]) ScratchLen() int {
	return 2 * max(p.workers*p.line.WorkLen(), p.outer.WorkLen())
}

// Bytes returns roughly how much memory the plan holds.
func (p *Complex[T]) Bytes() int { return planBytes + p.line.Bytes() + p.outer.Bytes() }

func (p *Complex[T]) transform(dst, src, scratch []cx[T], backward bool) {
	// A short slice must panic here, and not in a goroutine of ours.
	out, in, work := dst[:p.rows*p.n], src[:p.rows*p.n], scratch[:p.ScratchLen()/2]
	if p.workers == 1 {
		p.transformRows(out, in, work, backward, 0, p.rows)
	} else {
		spread(p.workers, p.rows, work, func(lo, hi int, work []cx[T]) {
			p.transformRows(out, in, work, backward, lo, hi)
		})
	}
	p.outer.transform(out, out, work, backward)
}

func (p *Complex[T]) transformRows(dst, src, scratch []cx[T], backward bool, lo, hi int) {
	for i := lo; i < hi; i++ {
		row := dst[i*p.n:][:p.n]
		p.line.Forward(row, src[i*p.n:][:p.n], scratch)
		if backward {
			slices.Reverse(row[1:])
		}
	}
}
