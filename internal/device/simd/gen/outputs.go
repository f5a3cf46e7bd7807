package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// This file has the kernels that write a launch's outputs.

// scaling returns a function that multiplies doubles by the arguments scale, first and second, in that order.
func (e emitter) scaling() func(vector) vector {
	d := e.doubles()
	scale, first, second := d.everywhere("scale"), d.everywhere("first"), d.everywhere("second")
	return func(v vector) vector { return d.mul(d.mul(d.mul(v, scale), first), second) }
}

func (e emitter) scale() string {
	name := e.begin("scale", "(dst, x []T, scale, first, second float64)")
	dst, x := e.stream("dst", e.size), e.stream("x", e.size)
	scaled := e.scaling()
	e.eachChunk("x", e.doubles().lanes(), []stream{dst, x}, func(i int) {
		e.storeRounded(scaled(e.loadDoubles(x.at(i))), dst.at(i))
	})
	e.end()
	return name
}

// reduce writes a kernel that combines scaled numbers with the doubles in dst.
func (e emitter) reduce(kind string, combine func(vector, operand.Op) vector) string {
	name := e.begin(kind, "(dst []float64, x []T, scale, first, second float64)")
	dst, x := e.stream("dst", doubleBytes), e.stream("x", e.size)
	scaled := e.scaling()
	e.eachChunk("x", e.doubles().lanes(), []stream{dst, x}, func(i int) {
		e.store(combine(scaled(e.loadDoubles(x.at(i))), e.load(dst.at(i))), dst.at(i))
	})
	e.end()
	return name
}

// maxOrNaN returns the larger doubles, or NaN where either is NaN. The instruction
// keeps a NaN in only one of its operands, so it is done both ways round. NaN's bits survive an OR.
func (e emitter) maxOrNaN(a vector, b operand.Op) vector {
	return e.emit(e.VORPD, e.emit(e.VMAXPD, a, b), e.emit(e.VMAXPD, b, a))
}

func (e emitter) addPowers() string {
	name := e.begin("addPowers", "(dst []float64, x []T, scale float64)")
	d := e.doubles()
	dst, x := e.stream("dst", doubleBytes), e.stream("x", 2*e.size)
	scale, powers := d.everywhere("scale"), e.doublePowers(x)
	e.eachChunk("dst", d.lanes(), []stream{dst, x}, func(i int) {
		total := d.load(dst.at(i))
		d.addProduct(total, powers(i), scale)
		d.store(total, dst.at(i))
	})
	e.end()
	return name
}

// decibels writes a kernel for numbers below 2⁵¹² that are not NaN.
func (e emitter) decibels() string {
	name := e.begin("decibels", "(dst, x []T, perDecade, gain, floor float64)")
	d := e.doubles()
	dst, x := e.stream("dst", e.size), e.stream("x", e.size)
	perDecade, gain, floor := d.everywhere("perDecade"), d.everywhere("gain"), d.everywhere("floor")
	zero := d.zero()
	// Each term of the series adds over 5 bits.
	terms := byPrecision(e, 6, 11)
	e.eachChunk("x", d.lanes(), []stream{dst, x}, func(i int) {
		v := e.loadDoubles(x.at(i))
		level := d.emit(d.VMAXPD, floor, d.mul(d.add(d.log10(v, terms), gain), perDecade))
		e.storeRounded(d.choose(v, zero, level, floor), dst.at(i))
	})
	e.end()
	return name
}

// log10 returns the logarithms of positive doubles. It writes each as m·2^exponent, with m between
// √½ and √2. With s = (m−1)/(m+1), ln m is 2(s + s³/3 + s⁵/5 + …).
func (e emitter) log10(x vector, terms int) vector {
	const (
		lift         = 54 // a factor of 2⁵⁴ makes a denormal number normal
		mantissaBits = 52
		bias         = 1023
	)
	one, rootHalf := math.Float64bits(1), math.Float64bits(math.Sqrt2/2)
	shifted := e.emit(e.VPADDQ, e.bits(one-rootHalf), e.mul(x, e.constant(1<<lift)))
	m := e.emit(e.VPADDQ, e.bits(rootHalf), e.emit(e.VANDPD, e.bits(1<<mantissaBits-1), shifted))
	// An integer that is put in the mantissa of 2⁵² adds itself to that number.
	exponent := e.emit(e.VORPD, e.constant(1<<mantissaBits), e.emit(e.VPSRLQ, operand.U8(mantissaBits), shifted))
	exponent = e.sub(exponent, e.constant(1<<mantissaBits+bias+lift))

	s := e.emit(e.VDIVPD, e.add(m, e.constant(1)), e.sub(m, e.constant(1)))
	squared := e.mul(s, s)
	coefficient := func(term int) vector { return e.constant(2 / math.Ln10 / float64(2*term+1)) }
	series := coefficient(terms - 1)
	for term := terms - 2; term >= 0; term-- {
		next := coefficient(term)
		e.addProduct(next, series, squared)
		series = next
	}
	result := e.mul(series, s)
	e.addProduct(result, exponent, e.constant(math.Ln2/math.Ln10))
	return result
}

// choose returns the doubles of ifGreater where a > b, and those of otherwise elsewhere.
func (e emitter) choose(a, b, ifGreater, otherwise vector) vector {
	greater := operand.U8(0x1e)
	if e.set == avx512 {
		mask := e.K()
		e.VCMPPD(greater, b, a, mask)
		return e.emit(e.VBLENDMPD, ifGreater, otherwise, mask)
	}
	result := e.newVector()
	e.VBLENDVPD(e.emit(e.VCMPPD, greater, b, a), ifGreater, otherwise, result)
	return result
}
