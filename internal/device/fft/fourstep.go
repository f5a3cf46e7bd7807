package fft

// fourStep transforms a long array by treating it as a matrix. It transforms the columns, multiplies
// by twiddle factors, transposes, and transforms the columns again. The array crosses the
// memory bus only twice, however many passes there are, and the tables hold only O(√n) values.
type fourStep[T Float] struct {
	first, second *columns[T]
	roots         rootTable[T]
}

func newFourStep[T Float](rows, cols, goroutines int) *fourStep[T] {
	return &fourStep[T]{
		first:  newColumns[T](1, rows, cols, goroutines),
		second: newColumns[T](1, cols, rows, goroutines),
		roots:  newRootTable[T](rows * cols),
	}
}

func (f *fourStep[T]) Forward(dst, src, scratch []cx[T]) {
	if f.first.goroutines == 1 {
		f.firstThreeSteps(dst, src, scratch, 0, f.first.blocks)
	} else {
		inParallel(f.first.goroutines, f.first.blocks, scratch, func(lo, hi int, scratch []cx[T]) {
			f.firstThreeSteps(dst, src, scratch, lo, hi)
		})
	}
	f.second.transform(dst, dst, scratch, false)
}

// firstThreeSteps transforms, twiddles and transposes the blocks of columns from lo up to hi.
func (f *fourStep[T]) firstThreeSteps(dst, src, scratch []cx[T], lo, hi int) {
	c := f.first
	for i := lo; i < hi; i++ {
		col := i * c.width
		width := min(c.width, c.cols-col)
		block := c.transformBlock(src[col:], scratch, width)
		for j := range width {
			f.roots.twiddle(dst[(col+j)*c.rows:][:c.rows], block[j:], width, col+j)
		}
	}
}

func (f *fourStep[T]) WorkLen() int { return max(f.first.WorkLen(), f.second.WorkLen()) }

func (f *fourStep[T]) Bytes() int { return f.first.Bytes() + f.second.Bytes() + f.roots.Bytes() }
