package main

import (
	"math"
	"strings"

	"github.com/mmcloughlin/avo/operand"
)

// This file has the kernels that bring samples into a row: conversion, range, trend and window.

// sampleType is a type of sample that has a vector conversion. AVX2 has none for uint32, int64 and uint64.
type sampleType struct {
	dtype string // as in package sample
	bytes int
}

var sampleTypes = []sampleType{
	{"int8", 1}, {"uint8", 1}, {"int16", 2}, {"uint16", 2}, {"int24", 3}, {"int32", 4}, {"float32", 4}, {"float64", 8},
}

// loadSamples loads as many samples as a vector holds doubles, and converts them to that.
func (e emitter) loadSamples(from sampleType, m operand.Mem) vector {
	integers := e.newHalf()
	switch from.dtype {
	case "float32", "float64":
		return emitter{e.file, from.bytes}.loadDoubles(m)
	case "int8":
		e.VPMOVSXBD(m, integers)
	case "uint8":
		e.VPMOVZXBD(m, integers)
	case "int16":
		e.VPMOVSXWD(m, integers)
	case "uint16":
		e.VPMOVZXWD(m, integers)
	case "int24":
		integers = e.loadInt24(m)
	case "int32":
		e.VMOVDQU(m, integers)
	}
	return e.emit(e.VCVTDQ2PD, integers)
}

// loadInt24 loads half a vector of 24-bit integers as 32-bit ones. It reads no byte beyond them.
func (e emitter) loadInt24(m operand.Mem) vector {
	four := func(m operand.Mem) vector {
		// Each number goes to the upper three bytes of its lane, and a shift then brings its sign down.
		v := e.XMM()
		e.VMOVQ(m, v)
		e.VPINSRD(operand.U8(2), m.Offset(8), v, v)
		e.VPSHUFB(e.inMemory(0x050403ff_020100ff, 0x0b0a09ff_080706ff), v, v)
		e.VPSRAD(operand.U8(8), v, v)
		return v
	}
	low := four(m)
	if e.set == avx2 {
		return low
	}
	eight := e.YMM()
	e.VINSERTI128(operand.U8(1), four(m.Offset(12)), low.AsY(), eight)
	return eight
}

func (e emitter) convert(from sampleType) string {
	name := e.begin("from"+strings.ToUpper(from.dtype[:1])+from.dtype[1:], "(dst []T, src []byte, offset, scale float64)")
	d := e.doubles()
	dst, src := e.stream("dst", e.size), e.stream("src", from.bytes)
	offset, scale := d.everywhere("offset"), d.everywhere("scale")
	e.eachChunk("dst", d.lanes(), []stream{dst, src}, func(i int) {
		e.storeRounded(d.mul(d.sub(e.loadSamples(from, src.at(i)), offset), scale), dst.at(i))
	})
	e.end()
	return name
}

func (e emitter) toComplex() string {
	name := e.begin("toComplex", "(dst, src []T)")
	dst, src := e.stream("dst", 2*e.size), e.stream("src", e.size)
	if e.size == singleBytes {
		e.eachChunk("src", e.complexLanes(), []stream{dst, src}, func(i int) {
			e.store(e.emit(e.VPMOVZXDQ, src.at(i)), dst.at(i)) // it puts 32 zero bits after each number
		})
	} else {
		repeat, zero := e.repetition(), e.zero()
		e.eachChunk("src", e.lanes(), []stream{dst, src}, func(i int) {
			x := e.load(src.at(i))
			for half := range 2 {
				e.store(e.emit(e.VUNPCKLPD, zero, repeat(x, half)), dst.at(i+half*e.complexLanes()))
			}
		})
	}
	e.end()
	return name
}

func (e emitter) energy() string {
	name := e.begin("energy", "(x []T) (energy float64)")
	d := e.doubles()
	x := e.stream("x", e.size)
	energy := e.newSum()
	e.eachChunk("x", d.lanes(), []stream{x}, func(i int) {
		v := e.loadDoubles(x.at(i))
		d.addProduct(energy.next(), v, v)
	})
	e.returnSum("energy", energy)
	e.end()
	return name
}

// peak, moments and subtractLine are only for doubles.
func (e emitter) peak() string {
	name := e.begin("peak", "(x []float64) (peak float64)")
	x := e.stream("x", doubleBytes)
	peak, magnitudeBits := e.newSum(), e.magnitudeBits()
	e.eachChunk("x", e.lanes(), []stream{x}, func(i int) {
		largest := peak.next()
		e.VMAXPD(e.emit(e.VANDPD, x.at(i), magnitudeBits), largest, largest)
	})
	e.result("peak", e.fold(peak, e.VMAXPD))
	e.end()
	return name
}

func (e emitter) sums() string {
	name := e.begin("sums", "(x []T, evenOrigin, oddOrigin float64) (even, odd float64)")
	d := e.doubles()
	x := e.stream("x", e.size)
	origin, sum := e.alternating("evenOrigin", "oddOrigin"), e.newSum()
	e.eachChunk("x", d.lanes(), []stream{x}, func(i int) {
		d.addTo(sum.next(), d.sub(e.loadDoubles(x.at(i)), origin))
	})
	e.returnSums("even", "odd", sum)
	e.end()
	return name
}

// times returns the time of each lane of the first vector, and the time from one vector to the next.
// The first two numbers are at evenTime and oddTime, and each pair is a step after the one before.
func (e emitter) times() (first, perVector vector) {
	step := e.everywhere("step")
	first = e.alternating("evenTime", "oddTime")
	e.addProduct(first, step, e.byLane(func(i int) uint64 { return math.Float64bits(float64(i / 2)) }))
	return first, e.mul(step, e.constant(float64(e.complexLanes())))
}

func (e emitter) moments() string {
	name := e.begin("moments", "(x []float64, evenOrigin, oddOrigin, evenTime, oddTime, step float64) (even, odd float64)")
	x := e.stream("x", doubleBytes)
	origin, moment := e.alternating("evenOrigin", "oddOrigin"), e.newSum()
	time, perVector := e.times()
	e.eachChunk("x", e.lanes(), []stream{x}, func(i int) {
		e.addProduct(moment.next(), time, e.sub(e.load(x.at(i)), origin))
		e.addTo(time, perVector)
	})
	e.returnSums("even", "odd", moment)
	e.end()
	return name
}

func (e emitter) subtractLine() string {
	name := e.begin("subtractLine", "(x []float64, evenLevel, oddLevel, evenSlope, oddSlope, evenTime, oddTime, step float64)")
	x := e.stream("x", doubleBytes)
	level, slope := e.alternating("evenLevel", "oddLevel"), e.alternating("evenSlope", "oddSlope")
	time, perVector := e.times()
	e.eachChunk("x", e.lanes(), []stream{x}, func(i int) {
		v := e.sub(e.load(x.at(i)), level)
		e.subProduct(v, slope, time)
		e.store(v, x.at(i))
		e.addTo(time, perVector)
	})
	e.end()
	return name
}

// window writes a kernel whose samples have the precision of `from`.
func (e emitter) window(kind string, from emitter, isComplex bool) string {
	name := e.begin(kind, "(dst []T, x []"+from.goType()+", window []float64, evenLevel, oddLevel float64) (energy float64)")
	d := e.doubles()
	dst, x, window := e.stream("dst", e.size), e.stream("x", from.size), e.stream("window", doubleBytes)
	level, energy := e.alternating("evenLevel", "oddLevel"), e.newSum()
	apply := func(i int, weights operand.Op) {
		e.prefetch(x, i)
		v := from.loadDoubles(x.at(i))
		d.addProduct(energy.next(), v, v)
		e.storeRounded(d.mul(d.sub(v, level), weights), dst.at(i))
	}
	if isComplex {
		window.bytes /= 2 // two real numbers share a weight
		repeat := e.repetition()
		e.eachChunk("x", 2*d.lanes(), []stream{dst, x, window}, func(i int) {
			weights := d.load(window.at(i))
			apply(i, repeat(weights, 0))
			apply(i+d.lanes(), repeat(weights, 1))
		})
	} else {
		e.eachChunk("x", d.lanes(), []stream{dst, x, window}, func(i int) { apply(i, window.at(i)) })
	}
	e.returnSum("energy", energy)
	e.end()
	return name
}
