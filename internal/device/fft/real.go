package fft

// Real is a plan for real arrays of one shape. Their spectra are complex, with
// a last axis of n/2+1 in place of n, as in numpy.fft.rfftn.
type Real[T Float] struct {
	rows, n int // the real array as rows along its last axis
	bins    int // in one row of the spectrum
	workers int // for the loop over rows
	line    realLine[T]
	outer   outerAxes[T]
}

// A realLine transforms between n real values and n/2+1 complex ones. Its
// slices have exactly those lengths.
type realLine[T Float] interface {
	Forward(dst []cx[T], src []T, scratch []cx[T])
	Backward(dst []T, src, scratch []cx[T])
	// WorkLen counts complex values.
	WorkLen() int
	Bytes() int
}

// NewReal plans transforms over all axes of a real array of shape dims, which
// must hold one to three lengths of at least 1.
func NewReal[T Float](dims []int) *Real[T] {
	return newReal[T](dims, workersFor(dims))
}

func newReal[T Float](dims []int, workers int) *Real[T] {
	last := len(dims) - 1
	p := &Real[T]{rows: product(dims[:last]), n: dims[last], bins: dims[last]/2 + 1}
	p.outer = newOuterAxes[T](dims[:last], p.bins, workers)
	p.workers, workers = divide(workers, p.rows, p.n)
	if p.n%2 == 0 {
		p.line = newEvenReal[T](p.n, workers)
	} else {
		p.line = newOddReal[T](p.n, workers)
	}
	return p
}

// Forward sets dst to the half spectrum of the real array src.
func (p *Real[T]) Forward(dst, src, scratch []T) {
	// A short slice must panic here, and not in a goroutine of ours.
	out, in := asComplex(dst)[:p.rows*p.bins], src[:p.rows*p.n:len(src)]
	work := asComplex(scratch)[:p.sharedLen()]
	if p.workers == 1 {
		p.forwardRows(out, in, work, 0, p.rows)
	} else {
		spread(p.workers, p.rows, work, func(lo, hi int, work []cx[T]) {
			p.forwardRows(out, in, work, lo, hi)
		})
	}
	p.outer.transform(out, out, work, false)
}

// Backward sets dst to the real array whose half spectrum is src, times the
// number of points. As in numpy.fft.irfftn, it ignores the imaginary parts that
// the first and the Nyquist bin of each row have after the other axes are done.
func (p *Real[T]) Backward(dst, src, scratch []T) {
	out, in := dst[:p.rows*p.n:len(dst)], asComplex(src)[:p.rows*p.bins]
	work := asComplex(scratch)[:p.sharedLen()]
	if len(p.outer) > 0 {
		// src is the caller's and dst is too small, so this goes to scratch.
		spectrum := asComplex(scratch)[len(work):][:len(in)]
		p.outer.transform(spectrum, in, work, true)
		p.backwardLast(out, spectrum, work)
		return
	}
	p.backwardLast(out, in, work)
}

// ScratchLen returns how many values of T a call needs in scratch.
func (p *Real[T]) ScratchLen() int {
	if len(p.outer) > 0 {
		return 2 * (p.sharedLen() + p.rows*p.bins)
	}
	return 2 * p.sharedLen()
}

// Bytes returns roughly how much memory the plan holds.
func (p *Real[T]) Bytes() int { return planBytes + p.line.Bytes() + p.outer.Bytes() }

// sharedLen counts the complex values of scratch that the axes use in turn.
func (p *Real[T]) sharedLen() int { return max(p.workers*p.line.WorkLen(), p.outer.WorkLen()) }

func (p *Real[T]) forwardRows(dst []cx[T], src []T, scratch []cx[T], lo, hi int) {
	for i := lo; i < hi; i++ {
		p.line.Forward(dst[i*p.bins:][:p.bins], src[i*p.n:][:p.n], scratch)
	}
}

func (p *Real[T]) backwardLast(dst []T, src, scratch []cx[T]) {
	if p.workers == 1 {
		p.backwardRows(dst, src, scratch, 0, p.rows)
		return
	}
	spread(p.workers, p.rows, scratch, func(lo, hi int, scratch []cx[T]) {
		p.backwardRows(dst, src, scratch, lo, hi)
	})
}

func (p *Real[T]) backwardRows(dst []T, src, scratch []cx[T], lo, hi int) {
	for i := lo; i < hi; i++ {
		p.line.Backward(dst[i*p.n:][:p.n], src[i*p.bins:][:p.bins], scratch)
	}
}
