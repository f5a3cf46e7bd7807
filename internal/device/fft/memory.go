package fft

import "math"

// Memory is an upper bound on the bytes that a plan needs.
type Memory struct {
	Tables   int // that it holds
	Scratch  int // for each call
	Planning int // that making it leaves as garbage
}

// MemoryOf bounds the memory of a plan without making it. It follows the choices that the constructors make.
func MemoryOf[T Float](dims []int, isComplex bool) Memory {
	goroutines := goroutinesFor(dims)
	last := len(dims) - 1
	rows, n := product(dims[:last]), dims[last]
	forRows, forEachRow := assignGoroutines(goroutines, rows, n)

	var m Memory
	if isComplex {
		m = memory1D[T](n, forEachRow)
	} else {
		m = memoryReal[T](n, forEachRow)
	}
	m.Scratch *= forRows
	for i, length := range dims[:last] {
		m = m.then(memoryOfColumns[T](product(dims[:i]), length, product(dims[i+1:]), goroutines))
		if product(dims[i+1:]) == 1 { // it is in effect the last axis
			m = m.then(MemoryOf[T](dims[:i+1], true))
		}
	}
	if !isComplex && rows > 1 {
		m.Scratch += sizeOf[T](rows * (n/2 + 1))
	}
	m.Tables += planOverheadBytes
	return m
}

// then returns the memory of two plans that use the same scratch in turn.
func (m Memory) then(next Memory) Memory {
	return Memory{Tables: m.Tables + next.Tables, Scratch: max(m.Scratch, next.Scratch), Planning: m.Planning + next.Planning}
}

func memory1D[T Float](n, goroutines int) Memory {
	switch {
	case suitsFourStep(n):
		return memoryOfFourStep[T](n, goroutines)
	case !hasSlowFactors(n):
		return memoryOfStockham[T](n)
	case suitsRader(n):
		return memoryOfConvolution[T](n, n-1, 1)
	}
	return memoryOfConvolution[T](n, smoothLen(2*n-1), goroutines)
}

func memoryReal[T Float](n, goroutines int) Memory {
	if n%2 == 0 {
		m := memory1D[T](n/2, goroutines)
		m.Tables += sizeOf[T](n / 4)
		m.Scratch += sizeOf[T](n / 2)
		return m
	}
	m := memory1D[T](n, goroutines)
	if factorNearRoot(n) > 1 {
		split := memoryOfFourStep[T](n, goroutines)
		m = Memory{Tables: max(m.Tables, split.Tables), Scratch: max(m.Scratch, split.Scratch), Planning: max(m.Planning, split.Planning)}
	}
	m.Scratch += sizeOf[T](2*n + 1)
	return m
}

func memoryOfStockham[T Float](n int) Memory {
	const paddingPerPass, searchBytes = 128, 32 << 10
	values := n
	for _, radix := range radices(n) {
		values += paddingPerPass + radix*radix
	}
	return Memory{Tables: sizeOf[T](values), Scratch: sizeOf[T](n), Planning: searchBytes}
}

// memoryOfConvolution is for Rader's method and Bluestein's, which transform n points by a convolution of m.
func memoryOfConvolution[T Float](n, m, goroutines int) Memory {
	inner, double := memory1D[T](m, goroutines), memory1D[float64](m, goroutines)
	return Memory{
		Tables:   sizeOf[T](n+m/2+1) + 4*n + inner.Tables,
		Scratch:  sizeOf[T](2*m) + inner.Scratch,
		Planning: sizeOf[float64](2*m) + double.Tables + double.Scratch + 2*double.Planning,
	}
}

func memoryOfFourStep[T Float](n, goroutines int) Memory {
	rows := factorNearRoot(n)
	cols := n / rows
	m := memoryOfColumns[T](1, rows, cols, goroutines).then(memoryOfColumns[T](1, cols, rows, goroutines))
	roots := 4 * int(math.Sqrt(float64(n))+1)
	m.Tables += sizeOf[T](roots + rows*widestBlock[T](rows, cols))
	m.Scratch += sizeOf[T](goroutines * wholeLines[T](rows))
	return m
}

func memoryOfColumns[T Float](matrices, rows, cols, goroutines int) Memory {
	forBlocks, forEachColumn := assignGoroutines(goroutines, matrices*cols, rows)
	width := widestBlock[T](rows, cols)
	if hasSlowFactors(rows) || suitsFourStep(rows) {
		m := memory1D[T](rows, max(forEachColumn, goroutines))
		m.Scratch = forBlocks * (sizeOf[T](rows*(min(width, cols)+2)) + m.Scratch)
		return m
	}
	m := memoryOfStockham[T](rows)
	m.Scratch = forBlocks * sizeOf[T](2*rows*width)
	return m
}

// widestBlock bounds the columns in a block.
func widestBlock[T Float](rows, cols int) int {
	width := min(cols, max(minRunBytes, blockBytes/rows)/sizeOf[T](1))
	if width < wholeLines[T](1) {
		return width
	}
	return wholeLines[T](width)
}
