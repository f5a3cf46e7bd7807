package fft

// planBytes covers the structs and slice headers of a plan, so that a cache
// bounded in bytes also bounds the number of tiny plans.
const planBytes = 1024

// outerAxes transforms every axis of a complex array but the last.
type outerAxes[T Float] []*columns[T]

// newOuterAxes plans the axes dims, ahead of a last axis of length last.
func newOuterAxes[T Float](dims []int, last, workers int) outerAxes[T] {
	var axes outerAxes[T]
	for i, n := range dims {
		if n > 1 {
			axes = append(axes, newColumns[T](product(dims[:i]), n, product(dims[i+1:])*last, workers))
		}
	}
	return axes
}

// transform leaves dst alone if there are no axes. dst may be src.
func (axes outerAxes[T]) transform(dst, src, scratch []cx[T], backward bool) {
	for _, c := range axes {
		c.transform(dst, src, scratch, backward)
		src = dst
	}
}

func (axes outerAxes[T]) WorkLen() int {
	n := 0
	for _, c := range axes {
		n = max(n, c.WorkLen())
	}
	return n
}

func (axes outerAxes[T]) Bytes() int {
	n := 0
	for _, c := range axes {
		n += c.Bytes()
	}
	return n
}
