package main

import "github.com/mmcloughlin/avo/operand"

// This file has what the kernels need that compute in double precision.

// loadDoubles loads as many numbers as a vector holds doubles, and converts them to that.
func (e emitter) loadDoubles(m operand.Mem) vector {
	return e.emit(byPrecision(e, e.VCVTPS2PD, e.VMOVUPD), m)
}

// storeRounded rounds a vector of doubles to the emitter's precision, and stores it.
func (e emitter) storeRounded(v vector, m operand.Mem) {
	if e.size == doubleBytes {
		e.store(v, m)
		return
	}
	rounded := e.newHalf()
	if e.set == avx512 {
		e.VCVTPD2PS(v, rounded)
	} else {
		e.VCVTPD2PSY(v, rounded)
	}
	e.VMOVUPS(rounded, m)
}

// runningSum is doubles that a loop adds to. There are two vectors, so that
// an addition need not wait for the one before it.
type runningSum struct {
	vectors [2]vector
	uses    int
}

func (e emitter) newSum() *runningSum { return &runningSum{vectors: [2]vector{e.zero(), e.zero()}} }

// next returns the two vectors by turns.
func (s *runningSum) next() vector {
	s.uses++
	return s.vectors[s.uses%2]
}

// foldPairs combines all the even lanes of two vectors of doubles, and all their odd
// lanes. The first double of each result is the one that counts.
func (e emitter) foldPairs(s *runningSum, instruction func(...operand.Op)) (even, odd vector) {
	v := e.emit(instruction, s.vectors[0], s.vectors[1])
	if e.set == avx512 {
		upper := e.YMM()
		e.VEXTRACTF64X4(operand.U8(1), v, upper)
		instruction(upper, v.AsY(), v.AsY())
	}
	even, odd = e.XMM(), e.XMM()
	e.VEXTRACTF128(operand.U8(1), v.AsY(), even)
	instruction(v.AsX(), even, even)
	e.VUNPCKHPD(even, even, odd)
	return even, odd
}

// fold combines all the lanes.
func (e emitter) fold(s *runningSum, instruction func(...operand.Op)) vector {
	even, odd := e.foldPairs(s, instruction)
	instruction(odd, even, even)
	return even
}

// returnSum returns the sum of all the lanes as a named result.
func (e emitter) returnSum(name string, s *runningSum) { e.result(name, e.fold(s, e.VADDPD)) }

// returnSums returns the sum of the even lanes and that of the odd lanes as named results.
func (e emitter) returnSums(evenName, oddName string, s *runningSum) {
	even, odd := e.foldPairs(s, e.VADDPD)
	e.result(evenName, even)
	e.result(oddName, odd)
}

// returnDifference returns the sum of the even lanes minus that of the odd lanes as a named result.
func (e emitter) returnDifference(name string, s *runningSum) {
	even, odd := e.foldPairs(s, e.VADDPD)
	e.VSUBPD(odd, even, even)
	e.result(name, even)
}

// repetition returns a function that gives the first or the second half of a vector of
// doubles, with each number twice. Call it before a loop.
func (e emitter) repetition() func(v vector, half int) vector {
	lanes := e.doubles().lanes()
	halves := [2]func(vector) vector{
		e.permutation(func(i int) int { return i / 2 }),
		e.permutation(func(i int) int { return (lanes + i) / 2 }),
	}
	return func(v vector, half int) vector { return halves[half](v) }
}
