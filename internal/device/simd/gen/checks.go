package main

import "github.com/mmcloughlin/avo/operand"

// This file has the kernels with which the CPU device measures its own rows.

func (e emitter) compare(kind string, isComplex bool) string {
	name := e.begin(kind, "(got, want []T, scale float64) (energy, squares, worst float64)")
	d := e.doubles()
	got, want := e.stream("got", e.size), e.stream("want", e.size)
	scale := d.everywhere("scale")
	energy, squares, worst := e.newSum(), e.newSum(), e.newSum()
	difference := func(i int) vector {
		v := e.loadDoubles(want.at(i))
		d.addProduct(energy.next(), v, v)
		d.subProduct(v, e.loadDoubles(got.at(i)), scale)
		return v
	}
	record := func(squared vector) {
		d.addTo(squares.next(), squared)
		largest := worst.next()
		e.VMAXPD(squared, largest, largest)
	}
	e.eachChunk("want", 2*d.lanes(), []stream{got, want}, func(i int) {
		a, b := difference(i), difference(i+d.lanes())
		if !isComplex {
			record(d.mul(a, a))
			record(d.mul(b, b))
			return
		}
		re, im := e.emit(e.VUNPCKLPD, b, a), e.emit(e.VUNPCKHPD, b, a)
		squared := d.mul(re, re)
		d.addProduct(squared, im, im)
		record(squared)
	})
	e.returnSum("energy", energy)
	e.returnSum("squares", squares)
	e.result("worst", e.fold(worst, e.VMAXPD))
	e.end()
	return name
}

const sumSignature = "(x []T, weights []float64) (re, im, energy float64)"

func (e emitter) sumReal() string {
	name := e.begin("sumReal", sumSignature)
	d := e.doubles()
	x, weights := e.stream("x", e.size), e.stream("weights", 2*doubleBytes)
	sum, energy, repeat := e.newSum(), e.newSum(), e.repetition()
	e.eachChunk("x", d.lanes(), []stream{x, weights}, func(i int) {
		v := e.loadDoubles(x.at(i))
		d.addProduct(energy.next(), v, v)
		d.addProduct(sum.next(), repeat(v, 0), weights.at(i))
		d.addProduct(sum.next(), repeat(v, 1), weights.at(i+d.complexLanes()))
	})
	e.returnSums("re", "im", sum)
	e.returnSum("energy", energy)
	e.end()
	return name
}

// complexSum adds up products of complex numbers with no shuffle of the sums.
// For (a + ib)(c + id), straight gets ac and bd, and crossed gets bc and ad.
type complexSum struct{ straight, crossed *runningSum }

func (e emitter) addComplexProduct(s complexSum, x vector, weights operand.Mem) {
	d := e.doubles()
	w := d.load(weights)
	d.addProduct(s.straight.next(), x, w)
	d.addProduct(s.crossed.next(), d.swap(x), w)
}

func (e emitter) returnComplexSum(s complexSum) {
	e.returnDifference("re", s.straight)
	e.returnSum("im", s.crossed)
}

func (e emitter) sumComplex() string {
	name := e.begin("sumComplex", sumSignature)
	d := e.doubles()
	x, weights := e.stream("x", e.size), e.stream("weights", doubleBytes)
	sum, energy := complexSum{e.newSum(), e.newSum()}, e.newSum()
	e.eachChunk("x", d.lanes(), []stream{x, weights}, func(i int) {
		v := e.loadDoubles(x.at(i))
		d.addProduct(energy.next(), v, v)
		e.addComplexProduct(sum, v, weights.at(i))
	})
	e.returnComplexSum(sum)
	e.returnSum("energy", energy)
	e.end()
	return name
}

// sumCross checks the kernel cross, so it forms its products in another way.
func (e emitter) sumCross() string {
	name := e.begin("sumCross", "(x, y []T, weights []float64) (re, im, xEnergy, yEnergy float64)")
	d := e.doubles()
	x, y, weights := e.stream("x", e.size), e.stream("y", e.size), e.stream("weights", doubleBytes)
	sum, xEnergy, yEnergy := complexSum{e.newSum(), e.newSum()}, e.newSum(), e.newSum()
	signs := d.imaginarySigns()
	e.eachChunk("x", d.lanes(), []stream{x, y, weights}, func(i int) {
		left, right := e.loadDoubles(x.at(i)), e.loadDoubles(y.at(i))
		d.addProduct(xEnergy.next(), left, left)
		d.addProduct(yEnergy.next(), right, right)
		e.addComplexProduct(sum, d.mulComplex(d.xor(left, signs), right), weights.at(i))
	})
	e.returnComplexSum(sum)
	e.returnSum("xEnergy", xEnergy)
	e.returnSum("yEnergy", yEnergy)
	e.end()
	return name
}

// hash writes Σ words[i]·(2i+1), for fewer than 2³¹ words.
func (e emitter) hash() string {
	name := e.begin("hash", "(words []uint32) (sum uint64)")
	lanes := e.lanes()
	words := e.stream("words", 4)
	odd, step := e.byLane(func(i int) uint64 { return uint64(2*i + 1) }), e.bits(uint64(2*lanes))
	sum := e.newSum()
	e.eachChunk("words", lanes, []stream{words}, func(i int) {
		total := sum.next()
		e.VPADDQ(e.emit(e.VPMULUDQ, odd, e.emit(e.VPMOVZXDQ, words.at(i))), total, total)
		e.VPADDQ(step, odd, odd)
	})
	e.result("sum", e.fold(sum, e.VPADDQ))
	e.end()
	return name
}
