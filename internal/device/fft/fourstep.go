package fft

// fourStep transforms a long line as a matrix: transform the columns, twiddle,
// transpose, and transform the columns again. The array crosses the memory bus
// twice, however many passes there are, and the tables hold only O(√n) values.
type fourStep[T Float] struct {
	first, second *columns[T]
	roots         rootTable[T]
}

func newFourStep[T Float](rows, cols, workers int) *fourStep[T] {
	return &fourStep[T]{
		first:  newColumns[T](1, rows, cols, workers),
		second: newColumns[T](1, cols, rows, workers),
		roots:  newRootTable[T](rows * cols),
	}
}

func (f *fourStep[T]) Forward(dst, src, scratch []cx[T]) {
	if f.first.workers == 1 {
		f.transpose(dst, src, scratch, 0, f.first.blocks)
	} else {
		spread(f.first.workers, f.first.blocks, scratch, func(lo, hi int, scratch []cx[T]) {
			f.transpose(dst, src, scratch, lo, hi)
		})
	}
	f.second.transform(dst, dst, scratch, false)
}

// transpose does the first three steps for the blocks of columns from lo to hi.
func (f *fourStep[T]) transpose(dst, src, scratch []cx[T], lo, hi int) {
	c := f.first
	for i := lo; i < hi; i++ {
		col := i * c.width
		width := min(c.width, c.cols-col)
		block := c.block(src[col:], scratch, width)
		for j := range width {
			f.roots.rotate(dst[(col+j)*c.rows:][:c.rows], block[j:], width, col+j)
		}
	}
}

func (f *fourStep[T]) WorkLen() int { return max(f.first.WorkLen(), f.second.WorkLen()) }

func (f *fourStep[T]) Bytes() int { return f.first.Bytes() + f.second.Bytes() + f.roots.Bytes() }
