package fft

const (
	// blockBytes is the size to aim for in a block of columns.
	blockBytes = 128 << 10
	// minRunBytes is the least to take from each row: two cache lines, which
	// the processor fetches as a pair.
	minRunBytes = 128
)

// columns transforms down the columns of a stack of matrices. It copies a few
// columns at a time to a block that stays in cache through all the passes.
type columns[T Float] struct {
	matrices, rows, cols int
	width                int // columns in a full block
	blocks               int // in one matrix
	workers              int
	line                 line[T]
}

func newColumns[T Float](matrices, rows, cols, workers int) *columns[T] {
	run := minRunBytes / sizeOf[T](1)
	c := &columns[T]{matrices: matrices, rows: rows, cols: cols}
	c.width = min(cols, run*max(1, blockBytes/(minRunBytes*rows)))
	c.blocks = (cols + c.width - 1) / c.width
	c.workers, workers = divide(workers, matrices*c.blocks, rows)
	c.line = newLine[T](rows, workers)
	return c
}

// transform transforms every column. dst may be src.
func (c *columns[T]) transform(dst, src, scratch []cx[T], backward bool) {
	if c.workers == 1 {
		c.transformBlocks(dst, src, scratch, backward, 0, c.matrices*c.blocks)
		return
	}
	spread(c.workers, c.matrices*c.blocks, scratch, func(lo, hi int, scratch []cx[T]) {
		c.transformBlocks(dst, src, scratch, backward, lo, hi)
	})
}

func (c *columns[T]) transformBlocks(dst, src, scratch []cx[T], backward bool, lo, hi int) {
	for i := lo; i < hi; i++ {
		col := i % c.blocks * c.width
		at, width := i/c.blocks*c.rows*c.cols+col, min(c.width, c.cols-col)
		block := c.block(src[at:], scratch, width)
		for k := range c.rows {
			row := k
			if backward && k > 0 {
				row = c.rows - k
			}
			copy(dst[at+row*c.cols:][:width], block[k*width:])
		}
	}
}

// block returns the transforms of the first width columns of src, as a matrix
// of that width within scratch.
func (c *columns[T]) block(src, scratch []cx[T], width int) []cx[T] {
	n := c.rows
	block, rest := scratch[:n*width], scratch[n*width:]
	for j := range n {
		copy(block[j*width:][:width], src[j*c.cols:])
	}
	if st, ok := c.line.(*stockham[T]); ok {
		return st.sweep(block, rest[:len(block)], block, width)
	}
	in, out, rest := rest[:n], rest[n:2*n], rest[2*n:]
	for col := range width {
		for j := range in {
			in[j] = block[j*width+col]
		}
		c.line.Forward(out, in, rest)
		for k, v := range out {
			block[k*width+col] = v
		}
	}
	return block
}

func (c *columns[T]) WorkLen() int {
	if _, ok := c.line.(*stockham[T]); ok {
		return c.workers * 2 * c.rows * c.width
	}
	return c.workers * (c.rows*(c.width+2) + c.line.WorkLen())
}

func (c *columns[T]) Bytes() int { return c.line.Bytes() }
