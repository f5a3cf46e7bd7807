package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the passes of Stockham's method. The type pass in package fft gives
// their formula, and the meaning of m, s, p, q, j and k.

// transformKernels writes the kernels of package fft.
func transformKernels(f *file) {
	radices := []int{2, 3, 4, 5, 6, 7, 8, 9, 10}
	if f.set == avx512 { // with 32 registers
		radices = append(radices, 16)
	}
	for _, e := range f.precisions() {
		var first, middle, last string
		for _, r := range radices {
			if r >= e.complexLanes() {
				first += fmt.Sprintf("%d: %s,\n", r, e.firstPass(r))
			}
			middle += fmt.Sprintf("%d: %s,\n", r, e.middlePass(r))
			last += fmt.Sprintf("%d: %s,\n", r, e.lastPass(r))
		}
		byRadix := fmt.Sprintf("map[int]passKernel[%s]", e.goType())
		f.table("kernels"+e.suffix(), fmt.Sprintf("vectorKernels[%s]", e.goType()), []string{
			fmt.Sprintf("lanes: %d", e.complexLanes()),
			fmt.Sprintf("first: %s{\n%s}", byRadix, first),
			fmt.Sprintf("middle: %s{\n%s}", byRadix, middle),
			fmt.Sprintf("last: %s{\n%s}", byRadix, last),
			"odd: " + e.oddPass(),
			"separate: " + e.realSpectrum("separate", false),
			"combine: " + e.realSpectrum("combine", true),
			"twiddle: " + e.twiddleAndTranspose(),
		})
	}
}

const passSignature = "(dst, src, twiddles *T, m, s int, imaginarySign T)"

// firstPass writes the pass for s = 1. A vector's lanes are neighbouring values of p.
func (e emitter) firstPass(radix int) string {
	name := e.begin(fmt.Sprintf("first%d", radix), passSignature)
	dst, src, twiddles := e.argument("dst"), e.argument("src"), e.argument("twiddles")
	inputs := e.newStride(e.product(e.argument("m"), 2*e.size))
	lanes := e.complexLanes()

	e.eachVector("p", inputs.one, func(p reg.Register) {
		y := e.butterfly(e.conjugateIfAsked(e.loadStrided(e.sum(src, p), inputs, radix)))
		for k := 1; k < radix; k++ {
			y[k] = e.mulComplex(y[k], operand.Mem{Base: twiddles, Disp: (k - 1) * e.set.bytes})
		}
		e.ADDQ(operand.U32((radix-1)*e.set.bytes), twiddles)

		// The outputs of one p are neighbours, so squares of them are transposed. The last square may overlap the one before.
		out := e.sum(dst, e.product(p, radix))
		for next := 0; next < radix; next += lanes {
			k := min(next, radix-lanes)
			for lane, v := range e.transpose(y[k : k+lanes]) {
				e.store(v, operand.Mem{Base: out, Disp: (lane*radix + k) * 2 * e.size})
			}
		}
	})
	e.end()
	return name
}

// middlePass writes the pass for any m. A vector's lanes are neighbouring values of q, which share their twiddles.
func (e emitter) middlePass(radix int) string {
	name := e.begin(fmt.Sprintf("middle%d", radix), passSignature)
	dst, src, twiddles := e.argument("dst"), e.argument("src"), e.argument("twiddles")
	m := e.argument("m")
	sBytes := e.product(e.argument("s"), 2*e.size)
	inputBytes := e.duplicate(sBytes)
	e.IMULQ(m, inputBytes)
	inputs, outputs := e.newStride(inputBytes), e.newStride(sBytes)

	e.repeat("p", m, func() {
		e.eachVector("q", sBytes, func(q reg.Register) {
			y := e.butterfly(e.loadStrided(e.sum(src, q), inputs, radix))
			for k := 1; k < radix; k++ {
				y[k] = e.mulByNumber(y[k], operand.Mem{Base: twiddles, Disp: (k - 1) * 2 * e.size})
			}
			e.storeStrided(y, e.sum(dst, q), outputs)
		})
		e.ADDQ(sBytes, src)
		e.ADDQ(e.product(sBytes, radix), dst)
		e.ADDQ(operand.U32((radix-1)*2*e.size), twiddles)
	})
	e.end()
	return name
}

// lastPass writes the pass for m = 1, which has no twiddles.
func (e emitter) lastPass(radix int) string {
	name := e.begin(fmt.Sprintf("last%d", radix), passSignature)
	dst, src := e.argument("dst"), e.argument("src")
	stride := e.newStride(e.product(e.argument("s"), 2*e.size))
	e.eachVector("q", stride.one, func(q reg.Register) {
		y := e.butterfly(e.loadStrided(e.sum(src, q), stride, radix))
		e.storeStrided(e.conjugateIfAsked(y), e.sum(dst, q), stride)
	})
	e.end()
	return name
}

// mulByNumber multiplies every lane of x by the one complex number at w.
func (e emitter) mulByNumber(x vector, w operand.Mem) vector {
	return e.mulParts(x, e.broadcast(w), e.broadcast(w.Offset(e.size)))
}

// conjugateIfAsked conjugates the vectors if the argument imaginarySign is negative.
func (e emitter) conjugateIfAsked(x []vector) []vector {
	signs := e.emit(e.VANDPS, e.imaginarySigns(), e.everywhere("imaginarySign"))
	return gather(len(x), func(i int) vector { return e.xor(x[i], signs) })
}

// eachVector writes a loop over so many bytes, which are at least a vector's. body gets the offset
// of each vector. If they do not come out even, the last vector overlaps the one before.
func (e emitter) eachVector(label string, bytes reg.Register, body func(offset reg.Register)) {
	offset, last := e.GP64(), e.GP64()
	e.XORQ(offset, offset)
	e.LEAQ(operand.Mem{Base: bytes, Disp: -e.set.bytes}, last)
	e.Label(label)
	e.CMPQ(offset, last)
	e.CMOVQGT(last, offset)
	body(offset)
	e.ADDQ(operand.U8(e.set.bytes), offset)
	e.CMPQ(offset, bytes)
	e.JL(operand.LabelRef(label))
}

// sum returns a new register that holds a + b.
func (e emitter) sum(a, b reg.Register) reg.Register {
	result := e.GP64()
	e.LEAQ(operand.Mem{Base: a, Index: b, Scale: 1}, result)
	return result
}

// stride is a distance in bytes, and three times that. With those, an address can reach four rows from one pointer.
type stride struct{ one, three reg.Register }

func (e emitter) newStride(bytes reg.Register) stride { return stride{bytes, e.product(bytes, 3)} }

// eachStrided visits count addresses that are a stride apart. It changes pointer.
func (e emitter) eachStrided(pointer reg.Register, s stride, count int, visit func(i int, m operand.Mem)) {
	rows := []operand.Mem{
		{Base: pointer},
		{Base: pointer, Index: s.one, Scale: 1},
		{Base: pointer, Index: s.one, Scale: 2},
		{Base: pointer, Index: s.three, Scale: 1},
	}
	for i := range count {
		if i > 0 && i%4 == 0 {
			e.LEAQ(operand.Mem{Base: pointer, Index: s.one, Scale: 4}, pointer)
		}
		visit(i, rows[i%4])
	}
}

func (e emitter) loadStrided(pointer reg.Register, s stride, count int) []vector {
	x := make([]vector, count)
	e.eachStrided(pointer, s, count, func(i int, m operand.Mem) { x[i] = e.load(m) })
	return x
}

func (e emitter) storeStrided(y []vector, pointer reg.Register, s stride) {
	e.eachStrided(pointer, s, len(y), func(i int, m operand.Mem) { e.store(y[i], m) })
}
