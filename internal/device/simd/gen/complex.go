package main

import "github.com/mmcloughlin/avo/operand"

// This file treats a vector as complex numbers, each a real part followed by an imaginary part.

// complexLanes returns how many complex numbers a vector holds.
func (e emitter) complexLanes() int { return e.lanes() / 2 }

// broadcastComplex loads one complex number into every pair of lanes.
func (e emitter) broadcastComplex(m operand.Mem) vector {
	switch {
	case e.size == singleBytes:
		return e.emit(e.VBROADCASTSD, m)
	case e.set == avx512:
		return e.emit(e.VBROADCASTF64X2, m)
	}
	result := e.newVector()
	e.VBROADCASTF128(m, result)
	return result
}

// swap exchanges each real part with its imaginary part.
func (e emitter) swap(v operand.Op) vector {
	if e.size == singleBytes {
		return e.emit(e.VPERMILPS, operand.U8(0b10_11_00_01), v)
	}
	return e.emit(e.VPERMILPD, operand.U8(0b01010101), v)
}

// realParts copies each real part over its imaginary part.
func (e emitter) realParts(v operand.Op) vector {
	return e.emit(byPrecision(e, e.VMOVSLDUP, e.VMOVDDUP), v)
}

// imaginaryParts copies each imaginary part over its real part.
func (e emitter) imaginaryParts(v operand.Op) vector {
	if e.size == singleBytes {
		return e.emit(e.VMOVSHDUP, v)
	}
	return e.emit(e.VPERMILPD, operand.U8(0b11111111), v)
}

// mulParts returns x·(re + i·im). re and im have the same value in both lanes of a complex number.
func (e emitter) mulParts(x, re, im vector) vector {
	result := e.mul(e.swap(x), im)
	// This gives x·re − result in the even lanes, and x·re + result in the odd ones.
	byPrecision(e, e.VFMADDSUB231PS, e.VFMADDSUB231PD)(re, x, result)
	return result
}

// mulComplex returns x·w.
func (e emitter) mulComplex(x vector, w operand.Op) vector {
	return e.mulParts(x, e.realParts(w), e.imaginaryParts(w))
}

// reversal returns a function that reverses the order of a vector's complex numbers. Call it before a loop.
func (e emitter) reversal() func(vector) vector {
	last := e.set.bytes/8 - 1
	if e.size == singleBytes {
		return e.permutation(func(i int) int { return last - i })
	}
	return e.permutation(func(i int) int { return (last - i) ^ 1 })
}

// transpose takes the rows of a square matrix of complex numbers, and returns its columns.
func (e emitter) transpose(rows []vector) []vector {
	if e.size == doubleBytes {
		return e.transpose128(rows)
	}
	// Two complex numbers of a column, from neighbouring rows, make 128 bits.
	var evenColumns, oddColumns []vector
	for i := 0; i < len(rows); i += 2 {
		evenColumns = append(evenColumns, e.emit(e.VUNPCKLPD, rows[i+1], rows[i]))
		oddColumns = append(oddColumns, e.emit(e.VUNPCKHPD, rows[i+1], rows[i]))
	}
	evenColumns, oddColumns = e.transpose128(evenColumns), e.transpose128(oddColumns)
	var columns []vector
	for i := range evenColumns {
		columns = append(columns, evenColumns[i], oddColumns[i])
	}
	return columns
}

// transpose128 transposes a square matrix whose elements have 128 bits.
func (e emitter) transpose128(rows []vector) []vector {
	if e.set == avx2 {
		low, high := e.newVector(), e.newVector()
		e.VPERM2F128(operand.U8(0x20), rows[1], rows[0], low)
		e.VPERM2F128(operand.U8(0x31), rows[1], rows[0], high)
		return []vector{low, high}
	}
	evens := func(a, b vector) vector { return e.emit(e.VSHUFF64X2, operand.U8(0b10_00_10_00), b, a) }
	odds := func(a, b vector) vector { return e.emit(e.VSHUFF64X2, operand.U8(0b11_01_11_01), b, a) }
	for range 2 {
		rows = []vector{evens(rows[0], rows[1]), evens(rows[2], rows[3]), odds(rows[0], rows[1]), odds(rows[2], rows[3])}
	}
	return rows
}
