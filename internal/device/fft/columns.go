package fft

import "github.com/fftq/fftq/internal/device/simd"

const (
	// blockBytes is the size to aim for in a block of columns.
	blockBytes = 128 << 10
	// minRunBytes is the least that a block takes from each row. It is two cache
	// lines, which the processor fetches as a pair.
	minRunBytes = 128
)

// columns transforms each column of a stack of matrices. It copies a few columns
// at a time into a block, which stays in the cache through all the passes.
type columns[T Float] struct {
	matrices, rows, cols int
	width                int // columns in a full block
	blocks               int // in one matrix
	goroutines           int
	// Stockham's passes can transform all the columns of a block at once. The other methods take one at a time.
	wholeBlock *stockham[T]
	oneColumn  plan1D[T]
}

func newColumns[T Float](matrices, rows, cols, goroutines int, level simd.Level) *columns[T] {
	c := &columns[T]{matrices: matrices, rows: rows, cols: cols}
	colsPerRun := minRunBytes / sizeOf[T](1)
	runsPerRow := max(1, blockBytes/(minRunBytes*rows))
	c.blocks = (cols-1)/(colsPerRun*runsPerRow) + 1
	c.width = (cols-1)/c.blocks + 1
	oneAtATime := hasSlowFactors(rows) || suitsFourStep(rows)
	// Vector passes are quicker on whole cache lines. For anything else, padding only adds work.
	if level > simd.Off && !oneAtATime && c.width >= wholeLines[T](1) {
		c.width = wholeLines[T](c.width)
	}
	c.blocks = (cols-1)/c.width + 1
	forBlocks, forEachColumn := assignGoroutines(goroutines, matrices*c.blocks, rows)
	c.goroutines = forBlocks
	if oneAtATime {
		c.oneColumn = newPlan1D[T](rows, forEachColumn, level)
	} else {
		c.wholeBlock = newStockham[T](rows, c.width, level)
	}
	return c
}

// transform transforms every column. dst may be src.
func (c *columns[T]) transform(dst, src, scratch []cx[T], backward bool) {
	if c.goroutines == 1 {
		c.transformBlocks(dst, src, scratch, backward, 0, c.matrices*c.blocks)
		return
	}
	inParallel(c.goroutines, c.matrices*c.blocks, scratch, func(lo, hi int, scratch []cx[T]) {
		c.transformBlocks(dst, src, scratch, backward, lo, hi)
	})
}

// transformBlocks transforms the blocks from lo up to hi, which are numbered through all the matrices.
func (c *columns[T]) transformBlocks(dst, src, scratch []cx[T], backward bool, lo, hi int) {
	for i := lo; i < hi; i++ {
		matrix := i / c.blocks
		col := i % c.blocks * c.width
		start := matrix*c.rows*c.cols + col
		used := min(c.width, c.cols-col)
		block := c.transformBlock(src[start:], scratch, used)
		for k := range c.rows {
			row := k
			if backward && k > 0 {
				row = c.rows - k
			}
			copy(dst[start+row*c.cols:][:used], block[k*c.width:])
		}
	}
}

// transformBlock transforms the first columns of src. It returns them as the
// first columns of a block of the full width, which lies in scratch.
func (c *columns[T]) transformBlock(src, scratch []cx[T], used int) []cx[T] {
	n, width := c.rows, c.width
	block, rest := scratch[:n*width], scratch[n*width:]
	if used < width {
		clear(block) // stale numbers could be denormal, which is slow
	}
	for j := range n {
		copy(block[j*width:][:used], src[j*c.cols:])
	}
	if c.wholeBlock != nil {
		return c.wholeBlock.runPasses(block, rest, block, 1)
	}
	in, out, rest := rest[:n], rest[n:2*n], rest[2*n:]
	for col := range used {
		for j := range in {
			in[j] = block[j*width+col]
		}
		c.oneColumn.Forward(out, in, rest)
		for k, v := range out {
			block[k*width+col] = v
		}
	}
	return block
}

func (c *columns[T]) WorkLen() int {
	if c.wholeBlock != nil {
		return c.goroutines * 2 * c.rows * c.width
	}
	return c.goroutines * (c.rows*(c.width+2) + c.oneColumn.WorkLen())
}

func (c *columns[T]) Bytes() int {
	if c.wholeBlock != nil {
		return c.wholeBlock.Bytes()
	}
	return c.oneColumn.Bytes()
}
