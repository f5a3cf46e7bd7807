package fft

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
	plan                 plan1D[T] // for one column
}

func newColumns[T Float](matrices, rows, cols, goroutines int) *columns[T] {
	c := &columns[T]{matrices: matrices, rows: rows, cols: cols}
	colsPerRun := minRunBytes / sizeOf[T](1)
	runsPerRow := max(1, blockBytes/(minRunBytes*rows))
	c.width = min(cols, colsPerRun*runsPerRow)
	c.blocks = (cols + c.width - 1) / c.width
	forBlocks, forEachColumn := assignGoroutines(goroutines, matrices*c.blocks, rows)
	c.goroutines = forBlocks
	c.plan = newPlan1D[T](rows, forEachColumn)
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
		width := min(c.width, c.cols-col)
		block := c.transformBlock(src[start:], scratch, width)
		for k := range c.rows {
			row := k
			if backward && k > 0 {
				row = c.rows - k
			}
			copy(dst[start+row*c.cols:][:width], block[k*width:])
		}
	}
}

// transformBlock transforms the first width columns of src. It returns them as
// a matrix of that width, which lies in scratch.
func (c *columns[T]) transformBlock(src, scratch []cx[T], width int) []cx[T] {
	n := c.rows
	block, rest := scratch[:n*width], scratch[n*width:]
	for j := range n {
		copy(block[j*width:][:width], src[j*c.cols:])
	}
	// Stockham's passes can transform all the columns at once. The other methods take one at a time.
	if st, ok := c.plan.(*stockham[T]); ok {
		return st.runPasses(block, rest[:len(block)], block, width)
	}
	in, out, rest := rest[:n], rest[n:2*n], rest[2*n:]
	for col := range width {
		for j := range in {
			in[j] = block[j*width+col]
		}
		c.plan.Forward(out, in, rest)
		for k, v := range out {
			block[k*width+col] = v
		}
	}
	return block
}

func (c *columns[T]) WorkLen() int {
	if _, ok := c.plan.(*stockham[T]); ok {
		return c.goroutines * 2 * c.rows * c.width
	}
	return c.goroutines * (c.rows*(c.width+2) + c.plan.WorkLen())
}

func (c *columns[T]) Bytes() int { return c.plan.Bytes() }
