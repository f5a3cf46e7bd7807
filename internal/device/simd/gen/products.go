package main

import "github.com/mmcloughlin/avo/operand"

// This file has the kernels that multiply: products of rows, powers and magnitudes.

// multiply writes the product of complex numbers. If reversed, it goes through y from its end.
func (e emitter) multiply(kind string, reversed bool) string {
	name := e.begin(kind, "(dst, x, y []T)")
	dst, x, y := e.stream("dst", e.size), e.stream("x", e.size), e.stream("y", e.size)
	factors := func(i int) vector { return e.load(y.at(i)) }
	if reversed {
		length := e.Load(e.Param("y").Len(), e.GP64())
		e.LEAQ(operand.Mem{Base: y.pointer, Index: length, Scale: uint8(e.size), Disp: -e.set.bytes}, y.pointer)
		y.bytes = -e.size
		reverse := e.reversal()
		factors = func(i int) vector { return reverse(e.load(y.at(i))) }
	}
	e.eachChunk("x", e.lanes(), []stream{dst, x, y}, func(i int) {
		e.store(e.mulComplex(e.load(x.at(i)), factors(i)), dst.at(i))
	})
	e.end()
	return name
}

func (e emitter) cross() string {
	name := e.begin("cross", "(dst, x, y []T, factor T)")
	dst, x, y := e.stream("dst", e.size), e.stream("x", e.size), e.stream("y", e.size)
	factor, signs := e.everywhere("factor"), e.constantPair(1, -1)
	e.eachChunk("x", e.lanes(), []stream{dst, x, y}, func(i int) {
		// Both products are rounded before they are added, so that a row crossed with itself is exactly real.
		left, right := e.load(x.at(i)), e.load(y.at(i))
		sum := e.mul(e.realParts(left), right)
		e.addProduct(sum, e.mul(e.imaginaryParts(left), e.swap(right)), signs)
		e.store(e.mul(sum, factor), dst.at(i))
	})
	e.end()
	return name
}

func (e emitter) dot() string {
	name := e.begin("dot", "(x, y []T) (sum float64)")
	d := e.doubles()
	x, y := e.stream("x", e.size), e.stream("y", e.size)
	sum := e.newSum()
	e.eachChunk("x", d.lanes(), []stream{x, y}, func(i int) {
		d.addProduct(sum.next(), e.loadDoubles(x.at(i)), e.loadDoubles(y.at(i)))
	})
	e.returnSum("sum", sum)
	e.end()
	return name
}

func (e emitter) squares() string {
	name := e.begin("squares", "(dst, x []T)")
	dst, x := e.stream("dst", e.size), e.stream("x", e.size)
	e.eachChunk("x", e.lanes(), []stream{dst, x}, func(i int) {
		v := e.load(x.at(i))
		e.store(e.mul(v, v), dst.at(i))
	})
	e.end()
	return name
}

func (e emitter) absolutes() string {
	name := e.begin("absolutes", "(dst, x []T)")
	dst, x := e.stream("dst", e.size), e.stream("x", e.size)
	magnitudeBits := e.magnitudeBits()
	e.eachChunk("x", e.lanes(), []stream{dst, x}, func(i int) {
		e.store(e.emit(e.VANDPS, x.at(i), magnitudeBits), dst.at(i))
	})
	e.end()
	return name
}

// squaredMagnitudes returns a function that takes two vectors of complex numbers, and
// gives one with their squared magnitudes. Call it before a loop.
func (e emitter) squaredMagnitudes() func(a, b vector) vector {
	// The shuffles work within each 128 bits, so they leave a's and b's results mixed, 64 bits at a time.
	half := e.set.bytes / 8 / 2
	sort := e.permutation(func(i int) int { return i%half*2 + i/half })
	return func(a, b vector) vector {
		var re, im vector
		if e.size == singleBytes {
			re, im = e.emit(e.VSHUFPS, operand.U8(0b10_00_10_00), b, a), e.emit(e.VSHUFPS, operand.U8(0b11_01_11_01), b, a)
		} else {
			re, im = e.emit(e.VUNPCKLPD, b, a), e.emit(e.VUNPCKHPD, b, a)
		}
		sum := e.mul(re, re)
		e.addProduct(sum, im, im)
		return sort(sum)
	}
}

// doublePowers is squaredMagnitudes in double precision. The function reads the complex numbers of x from number i on.
func (e emitter) doublePowers(x stream) func(i int) vector {
	d := e.doubles()
	powers := d.squaredMagnitudes()
	return func(i int) vector { return powers(e.loadDoubles(x.at(i)), e.loadDoubles(x.at(i+d.complexLanes()))) }
}

func (e emitter) powers() string {
	name := e.begin("powers", "(dst, x []T, factor T)")
	dst, x := e.stream("dst", e.size), e.stream("x", 2*e.size)
	factor, powers := e.everywhere("factor"), e.squaredMagnitudes()
	e.eachChunk("dst", e.lanes(), []stream{dst, x}, func(i int) {
		e.store(e.mul(powers(e.load(x.at(i)), e.load(x.at(i+e.complexLanes()))), factor), dst.at(i))
	})
	e.end()
	return name
}

func (e emitter) magnitudes() string {
	name := e.begin("magnitudes", "(dst, x []T)")
	dst, x := e.stream("dst", e.size), e.stream("x", 2*e.size)
	powers := e.doublePowers(x)
	e.eachChunk("dst", e.doubles().lanes(), []stream{dst, x}, func(i int) {
		e.storeRounded(e.emit(e.VSQRTPD, powers(i)), dst.at(i))
	})
	e.end()
	return name
}
