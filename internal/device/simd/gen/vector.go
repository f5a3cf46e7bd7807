package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has arithmetic on vectors, whatever their width and precision.
// Go's assembler writes an instruction's operands in the reverse of Intel's order.

// vector is a virtual register. avo gives it a real one.
type vector = reg.VecVirtual

// lanes returns how many real numbers a vector holds.
func (e emitter) lanes() int { return e.set.bytes / e.size }

func (e emitter) newVector() vector {
	if e.set == avx512 {
		return e.ZMM()
	}
	return e.YMM()
}

// newHalf returns a register of half a vector's width.
func (e emitter) newHalf() vector {
	if e.set == avx512 {
		return e.YMM()
	}
	return e.XMM()
}

// emit writes an instruction whose result goes to a new vector, and returns that.
func (e emitter) emit(instruction func(...operand.Op), sources ...operand.Op) vector {
	result := e.newVector()
	instruction(append(sources, result)...)
	return result
}

// load copies a vector from memory, or from another register.
func (e emitter) load(from operand.Op) vector   { return e.emit(e.VMOVUPS, from) }
func (e emitter) store(v vector, m operand.Mem) { e.VMOVUPS(v, m) }

// broadcast loads one number into every lane.
func (e emitter) broadcast(m operand.Mem) vector {
	return e.emit(byPrecision(e, e.VBROADCASTSS, e.VBROADCASTSD), m)
}

func (e emitter) zero() vector { return e.bits(0) }

// bits returns a vector with the same word in every 64 bits.
func (e emitter) bits(word uint64) vector { return e.emit(e.VBROADCASTSD, e.inMemory(word)) }

// constant returns a vector with x in every lane.
func (e emitter) constant(x float64) vector { return e.constantPair(x, x) }

// constantPair returns a vector with one number in its even lanes, and another in its odd ones.
func (e emitter) constantPair(even, odd float64) vector {
	if e.size == singleBytes {
		return e.bits(uint64(math.Float32bits(float32(even))) | uint64(math.Float32bits(float32(odd)))<<32)
	}
	return e.broadcastComplex(e.inMemory(math.Float64bits(even), math.Float64bits(odd)))
}

// magnitudeBits returns a vector with all bits set but the signs.
func (e emitter) magnitudeBits() vector {
	return e.bits(byPrecision[uint64](e, math.MaxInt32|math.MaxInt32<<32, math.MaxInt64))
}

// byLane returns a vector with value(i) in its i-th 64 bits.
func (e emitter) byLane(value func(i int) uint64) vector {
	words := make([]uint64, e.set.bytes/8)
	for i := range words {
		words[i] = value(i)
	}
	return e.load(e.inMemory(words...))
}

func (e emitter) add(a vector, b operand.Op) vector {
	return e.emit(byPrecision(e, e.VADDPS, e.VADDPD), b, a)
}

func (e emitter) sub(a vector, b operand.Op) vector {
	return e.emit(byPrecision(e, e.VSUBPS, e.VSUBPD), b, a)
}

func (e emitter) mul(a vector, b operand.Op) vector {
	return e.emit(byPrecision(e, e.VMULPS, e.VMULPD), b, a)
}

func (e emitter) xor(a vector, b operand.Op) vector { return e.emit(e.VXORPS, b, a) }

// addTo adds x to sum, in place.
func (e emitter) addTo(sum vector, x operand.Op) { byPrecision(e, e.VADDPS, e.VADDPD)(x, sum, sum) }

// addProduct adds a·b to sum, in place and with one rounding.
func (e emitter) addProduct(sum, a vector, b operand.Op) {
	byPrecision(e, e.VFMADD231PS, e.VFMADD231PD)(b, a, sum)
}

// subProduct takes a·b from sum, in place and with one rounding.
func (e emitter) subProduct(sum, a vector, b operand.Op) {
	byPrecision(e, e.VFNMADD231PS, e.VFNMADD231PD)(b, a, sum)
}

// permutation returns a function that rearranges a vector: its i-th 64 bits come from source(i).
// Call it before a loop, since it may load a constant.
func (e emitter) permutation(source func(i int) int) func(vector) vector {
	if e.set == avx512 {
		indexes := e.byLane(func(i int) uint64 { return uint64(source(i)) })
		return func(v vector) vector { return e.emit(e.VPERMPD, v, indexes) }
	}
	indexes := source(0) | source(1)<<2 | source(2)<<4 | source(3)<<6
	return func(v vector) vector { return e.emit(e.VPERMPD, operand.U8(indexes), v) }
}
