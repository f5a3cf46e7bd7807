package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// maxOddRadix is maxRadix of package fft.
const maxOddRadix = 127

// oddPass writes the butterflies of one p, for any odd radix. It is oddButterfly as loops. The sums and
// the differences do not fit in the registers, so they wait on the stack. n is m·s, and half is radix/2.
func (e emitter) oddPass() string {
	name := e.begin("odd", "(dst, src, twiddles, roots *T, half, n, s int)")
	stack := e.AllocLocal(maxOddRadix / 2 * 2 * e.set.bytes)
	sBytes := e.product(e.argument("s"), 2*e.size)
	e.eachVector("q", sBytes, func(q reg.Register) {
		first, total := e.pairInputs(stack, q)
		e.store(total, operand.Mem{Base: e.sum(e.argument("dst"), q)})
		e.pairOutputs(stack, q, sBytes, first)
	})
	e.end()
	return name
}

// ends returns pointers to rows 1 and radix−1, from a pointer to row 0.
func (e emitter) ends(pointer, rowBytes reg.Register) (low, high reg.Register) {
	last := e.product(e.argument("half"), 2)
	e.IMULQ(rowBytes, last)
	return e.sum(pointer, rowBytes), e.sum(pointer, last)
}

// pairInputs puts the sum and the swapped difference of inputs j and radix−j on the stack.
// It returns input 0, and the sum of all inputs.
func (e emitter) pairInputs(stack operand.Mem, q reg.Register) (first, total vector) {
	src := e.sum(e.argument("src"), q)
	rowBytes := e.product(e.argument("n"), 2*e.size)
	low, high := e.ends(src, rowBytes)
	pair := e.GP64()
	e.LEAQ(stack, pair)

	first = e.load(operand.Mem{Base: src})
	total = e.load(first)
	signs := e.imaginarySigns()
	e.repeat("inputs", e.argument("half"), func() {
		a, b := e.load(operand.Mem{Base: low}), e.load(operand.Mem{Base: high})
		sum := e.add(a, b)
		e.addTo(total, sum)
		e.store(sum, operand.Mem{Base: pair})
		e.store(e.xor(e.swap(e.sub(a, b)), signs), operand.Mem{Base: pair, Disp: e.set.bytes})
		e.ADDQ(rowBytes, low)
		e.SUBQ(rowBytes, high)
		e.ADDQ(operand.U32(2*e.set.bytes), pair)
	})
	return first, total
}

// pairOutputs stores outputs k and radix−k, for each k from 1 to half.
func (e emitter) pairOutputs(stack operand.Mem, q, rowBytes reg.Register, first vector) {
	complexBytes := operand.U8(2 * e.size)
	low, high := e.ends(e.sum(e.argument("dst"), q), rowBytes)
	roots := e.argument("roots")
	lowTwiddle := e.argument("twiddles")
	highTwiddle := e.sum(lowTwiddle, e.product(e.argument("half"), 4*e.size))

	e.repeat("outputs", e.argument("half"), func() {
		cosineTerms, sineTerms := e.load(first), e.zero()
		pair := e.GP64()
		e.LEAQ(stack, pair)
		e.repeat("terms", e.argument("half"), func() {
			// A root's imaginary part is minus the sine.
			e.addProduct(cosineTerms, e.broadcast(operand.Mem{Base: roots}), operand.Mem{Base: pair})
			e.subProduct(sineTerms, e.broadcast(operand.Mem{Base: roots, Disp: e.size}), operand.Mem{Base: pair, Disp: e.set.bytes})
			e.ADDQ(complexBytes, roots)
			e.ADDQ(operand.U32(2*e.set.bytes), pair)
		})
		e.SUBQ(complexBytes, highTwiddle)
		e.store(e.mulByNumber(e.add(cosineTerms, sineTerms), operand.Mem{Base: lowTwiddle}), operand.Mem{Base: low})
		e.store(e.mulByNumber(e.sub(cosineTerms, sineTerms), operand.Mem{Base: highTwiddle}), operand.Mem{Base: high})
		e.ADDQ(complexBytes, lowTwiddle)
		e.ADDQ(rowBytes, low)
		e.SUBQ(rowBytes, high)
	})
}
