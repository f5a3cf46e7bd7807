package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the kernels of package fft that are not passes.

// realSpectrum writes the loop of evenReal, which takes bins k and half−k together. It does
// so many vectors of them, from k = 1 on.
func (e emitter) realSpectrum(kind string, backward bool) string {
	name := e.begin(kind, "(dst, src, twiddles *T, half, vectors int)")
	dst, src, twiddles := e.argument("dst"), e.argument("src"), e.argument("twiddles")
	low := e.GP64()
	e.MOVQ(operand.U32(2*e.size), low)
	high := e.product(e.argument("half"), 2*e.size)
	e.SUBQ(operand.U8(e.set.bytes), high)
	at := func(base, offset reg.Register) operand.Mem { return operand.Mem{Base: base, Index: offset, Scale: 1} }
	reverse, signs := e.reversal(), e.imaginarySigns()

	e.repeat("k", e.argument("vectors"), func() {
		a, b := e.load(at(src, low)), reverse(e.load(at(src, high)))
		if backward {
			a, b = e.add(b, b), e.add(a, a)
		}
		b = e.xor(b, signs)
		d := e.mulComplex(e.sub(a, b), operand.Mem{Base: twiddles})
		e.store(e.add(b, d), at(dst, low))
		e.store(reverse(e.xor(e.sub(a, d), signs)), at(dst, high))
		e.ADDQ(operand.U8(e.set.bytes), low)
		e.SUBQ(operand.U8(e.set.bytes), high)
		e.ADDQ(operand.U8(e.set.bytes), twiddles)
	})
	e.end()
	return name
}

// twiddleAndTranspose writes the middle of the four-step method, for one vector of columns of a block.
// Row k is multiplied by coarse[k]·(1 + fine[k]), and the columns become rows of dst. The rows of src and fine are width apart.
func (e emitter) twiddleAndTranspose() string {
	name := e.begin("twiddle", "(dst, src, coarse, fine *T, rows, width int)")
	dst, src, coarse, fine := e.argument("dst"), e.argument("src"), e.argument("coarse"), e.argument("fine")
	width := e.argument("width")
	inputs := e.newStride(e.product(width, 2*e.size))
	outputs := e.newStride(e.product(e.argument("rows"), 2*e.size))
	lanes := e.complexLanes()

	e.eachVector("k", outputs.one, func(k reg.Register) {
		row := e.duplicate(k)
		e.IMULQ(width, row)
		x := e.loadStrided(e.sum(src, row), inputs, lanes)
		e.eachStrided(e.sum(fine, row), inputs, lanes, func(i int, m operand.Mem) {
			root := operand.Mem{Base: coarse, Index: k, Scale: 1, Disp: i * 2 * e.size}
			w := e.add(e.mulByNumber(e.load(m), root), e.broadcastComplex(root))
			x[i] = e.mulComplex(x[i], w)
		})
		e.storeStrided(e.transpose(x), e.sum(dst, k), outputs)
	})
	e.end()
	return name
}
