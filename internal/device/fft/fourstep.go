package fft

import (
	"slices"

	"github.com/fftq/fftq/internal/device/simd"
)

// fourStep transforms a long array by treating it as a matrix. It transforms the columns, multiplies
// by twiddle factors, transposes, and transforms the columns again. The array crosses the
// memory bus only twice, however many passes there are, and the tables hold only O(√n) values.
type fourStep[T Float] struct {
	first, second *columns[T]
	roots         rootTable[T]

	kernels *vectorKernels[T] // nil for plain Go
	// The twiddle for row k and column col+j is root(k·col)·root(k·j). fine holds
	// root(k·j) − 1 in the layout of a block, and serves the kernels for every block.
	fine []cx[T]
}

func newFourStep[T Float](rows, cols, goroutines int, level simd.Level) *fourStep[T] {
	f := &fourStep[T]{
		first:  newColumns[T](1, rows, cols, goroutines, level),
		second: newColumns[T](1, cols, rows, goroutines, level),
		roots:  newRootTable[T](rows * cols),
	}
	width := f.first.width
	f.kernels = widestFor[T](min(rows, width), level)
	if f.kernels != nil {
		f.fine = simd.Aligned[cx[T]](rows * width)
		for i := range f.fine {
			k, j := i/width, i%width
			f.fine[i] = rootMinusOne[T](k*j%(rows*cols), rows*cols)
		}
	}
	return f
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

func (f *fourStep[T]) Backward(dst, src, scratch []cx[T]) {
	f.Forward(dst, src, scratch)
	slices.Reverse(dst[1:])
}

// firstThreeSteps transforms, twiddles and transposes the blocks of columns from lo up to hi.
func (f *fourStep[T]) firstThreeSteps(dst, src, scratch []cx[T], lo, hi int) {
	c := f.first
	coarse, scratch := scratch[:c.rows], scratch[wholeLines[T](c.rows):]
	for i := lo; i < hi; i++ {
		col := i * c.width
		used := min(c.width, c.cols-col)
		block := c.transformBlock(src[col:], scratch, used)
		out := dst[col*c.rows:][:used*c.rows]

		j := 0
		if f.kernels != nil {
			f.roots.fill(coarse, col)
			for ; j+f.kernels.lanes <= used; j += f.kernels.lanes {
				f.kernels.twiddle(&out[j*c.rows].re, &block[j].re, &coarse[0].re, &f.fine[j].re, c.rows, c.width)
			}
		}
		for ; j < used; j++ {
			f.roots.twiddle(out[j*c.rows:][:c.rows], block[j:], c.width, col+j)
		}
	}
}

func (f *fourStep[T]) WorkLen() int {
	coarse := f.first.goroutines * wholeLines[T](f.first.rows)
	return max(coarse+f.first.WorkLen(), f.second.WorkLen())
}

func (f *fourStep[T]) Bytes() int {
	return f.first.Bytes() + f.second.Bytes() + f.roots.Bytes() + sizeOf[T](len(f.fine))
}
