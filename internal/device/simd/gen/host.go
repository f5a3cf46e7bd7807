package main

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/operand"
)

// This file has the kernels of package verify. They check how a device reads, converts
// and transforms samples. So they share no conversion and no formula with the device's
// kernels: only single instructions, the loop, and the adding up of a vector's lanes.

// hostType is a type of sample, with the instructions that turn it into doubles.
type hostType struct {
	dtype  string // as in package sample
	bytes  int
	widen  func(...operand.Op) // to 32-bit integers; nil if it is not needed
	double func(...operand.Op)
}

// hostKernels writes the kernels of package verify.
func hostKernels(f *file) {
	e := emitter{f, doubleBytes}
	types := []hostType{
		{"int8", 1, f.VPMOVSXBD, f.VCVTDQ2PD},
		{"uint8", 1, f.VPMOVZXBD, f.VCVTDQ2PD},
		{"int16", 2, f.VPMOVSXWD, f.VCVTDQ2PD},
		{"uint16", 2, f.VPMOVZXWD, f.VCVTDQ2PD},
		{"int32", 4, nil, f.VCVTDQ2PD},
		{"float32", 4, nil, f.VCVTPS2PD},
		{"float64", 8, nil, f.VMOVUPD},
	}
	var dots string
	for _, t := range types {
		dots += fmt.Sprintf("%q: {real: %s, complex: %s},\n", t.dtype, e.hostDot(t, "Real"), e.hostDot(t, "Complex"))
	}
	f.table("kernels"+f.set.name, "hostKernels", []string{"dots: dotsByType{\n" + dots + "}", "hash: " + e.hostHash()})
}

// hostDot writes Σ weight·x and Σ |x|², with as many samples as there are weights. Integers are first given their offset and scale.
func (e emitter) hostDot(t hostType, kind string) string {
	name := "dot" + kind + strings.ToUpper(t.dtype[:1]) + t.dtype[1:] + "As"
	name = e.begin(name, "(x []byte, weights []float64, offset, scale float64) (re, im, energy float64)")
	offset, scale := e.everywhere("offset"), e.everywhere("scale")
	read := func(m operand.Mem) vector {
		var source operand.Op = m
		if t.widen != nil {
			source = e.newHalf()
			t.widen(m, source)
		}
		v := e.emit(t.double, source)
		if strings.Contains(t.dtype, "int") {
			v = e.mul(e.sub(v, offset), scale)
		}
		return v
	}
	if kind == "Real" {
		e.hostDotReal(t.bytes, read)
	} else {
		e.hostDotComplex(t.bytes, read)
	}
	e.end()
	return name
}

func (e emitter) hostDotReal(sampleBytes int, read func(operand.Mem) vector) {
	// The loop counts the weights' real numbers, of which a sample has two. So x moves by hand.
	x, weights := e.stream("x", sampleBytes), e.stream("weights", doubleBytes)
	re, im, energy := e.newSum(), e.newSum(), e.newSum()
	// Unpacking two vectors of weights takes one from each by turns. The samples are put in the same order.
	half := e.lanes() / 2
	interleave := e.permutation(func(i int) int { return i/2 + i%2*half })
	e.eachChunk("weights", 2*e.lanes(), []stream{weights}, func(i int) {
		v := interleave(read(x.at(0)))
		e.ADDQ(operand.U8(e.lanes()*sampleBytes), x.pointer)
		first, second := e.load(weights.at(i)), e.load(weights.at(i+e.lanes()))
		e.addProduct(re.next(), v, e.emit(e.VUNPCKLPD, second, first))
		e.addProduct(im.next(), v, e.emit(e.VUNPCKHPD, second, first))
		e.addProduct(energy.next(), v, v)
	})
	e.returnSum("re", re)
	e.returnSum("im", im)
	e.returnSum("energy", energy)
}

func (e emitter) hostDotComplex(sampleBytes int, read func(operand.Mem) vector) {
	x, weights := e.stream("x", sampleBytes), e.stream("weights", doubleBytes)
	// For a sample a + ib and a weight c + id, byReal gets ac and bc, and byImaginary gets ad and bd.
	byReal, byImaginary, energy := e.newSum(), e.newSum(), e.newSum()
	e.eachChunk("weights", e.lanes(), []stream{x, weights}, func(i int) {
		v := read(x.at(i))
		e.addProduct(byReal.next(), v, e.realParts(weights.at(i)))
		e.addProduct(byImaginary.next(), v, e.imaginaryParts(weights.at(i)))
		e.addProduct(energy.next(), v, v)
	})
	ac, bc := e.foldPairs(byReal, e.VADDPD)
	ad, bd := e.foldPairs(byImaginary, e.VADDPD)
	e.VSUBPD(bd, ac, ac)
	e.VADDPD(bc, ad, ad)
	e.result("re", ac)
	e.result("im", ad)
	e.returnSum("energy", energy)
}

// hostHash writes Σ words[i] and Σ i·words[i], for fewer than 2³² words.
func (e emitter) hostHash() string {
	name := e.begin("hash", "(words []uint32) (sum, moment uint64)")
	words := e.stream("words", 4)
	index, step := e.byLane(func(i int) uint64 { return uint64(i) }), e.bits(uint64(e.lanes()))
	sum, moment := e.newSum(), e.newSum()
	e.eachChunk("words", e.lanes(), []stream{words}, func(i int) {
		v := e.emit(e.VPMOVZXDQ, words.at(i))
		plain, weighted := sum.next(), moment.next()
		e.VPADDQ(v, plain, plain)
		e.VPADDQ(e.emit(e.VPMULUDQ, index, v), weighted, weighted)
		e.VPADDQ(step, index, index)
	})
	e.result("sum", e.fold(sum, e.VPADDQ))
	e.result("moment", e.fold(moment, e.VPADDQ))
	e.end()
	return name
}
