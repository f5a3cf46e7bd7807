// Package kernels has the loops over one row that the CPU device's steps are made of.
//
// Each method hands as many whole chunks as it can to a vector loop, and does the rest in
// plain Go. With no SIMD, the rest is the whole row. Which numbers go which way depends only
// on the row's length, and never on its address, so the same row always gives the same bytes.
//
// Complex numbers are a real part followed by an imaginary part. A slice that is too
// short is a bug in the caller, and panics before any vector loop runs.
package kernels

import (
	"unsafe"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/simd"
	"github.com/fftq/fftq/internal/sample"
)

// Set is the kernels of one precision, at one level of SIMD.
type Set[T device.Float] struct {
	vector  *loops[T] // nil with no SIMD
	doubles *doubleLoops
}

// For returns the kernels of a level, which the processor must support.
func For[T device.Float](level simd.Level) Set[T] {
	single, double, doubles := loopsOf(level)
	if vector, isSingle := any(single).(*loops[T]); isSingle {
		return Set[T]{vector, doubles}
	}
	return Set[T]{any(double).(*loops[T]), doubles}
}

// chunk is the least that a vector loop takes, and its lengths are multiples of it.
const chunk = 16

// head returns how many of so many numbers go to a vector loop.
func (k Set[T]) head(count int) int {
	if k.vector == nil {
		return 0
	}
	return count &^ (chunk - 1)
}

// block returns how many real numbers go into one running sum. The blocks' sums are added with
// compensation. A vector loop spreads its sum over many lanes, so its blocks can be longer.
func (k Set[T]) block() int {
	if k.vector == nil {
		return 128
	}
	return 1024
}

// pair is a complex number, or two real ones side by side. A loop over pairs
// has one index, so the compiler can drop its bounds checks.
type pair[T device.Float] struct{ a, b T }

// pairsOf views x as pairs, without the last number if that has no partner.
func pairsOf[T device.Float](x []T) []pair[T] {
	if len(x) < 2 {
		return nil
	}
	return unsafe.Slice((*pair[T])(unsafe.Pointer(&x[0])), len(x)/2)
}

// exactly returns the first count elements of x. Unlike x[:count], it panics even if x has capacity to spare.
func exactly[E any](x []E, count int) []E { return x[:count:len(x)] }

// loops are the vector loops of one precision. They check no lengths.
type loops[T device.Float] struct {
	convert   converters[T]
	toComplex func(dst, src []T)
	energy    func(x []T) float64
	sums      func(x []T, evenOrigin, oddOrigin float64) (even, odd float64)

	windowReal, windowComplex               windowLoop[T, T]
	windowRealDoubles, windowComplexDoubles windowLoop[float64, T]

	multiply, multiplyReversed     func(dst, x, y []T)
	cross                          func(dst, x, y []T, factor T)
	dot                            func(x, y []T) float64
	squares, absolutes, magnitudes func(dst, x []T)
	powers                         func(dst, x []T, factor T)

	scale                func(dst, x []T, scale, first, second float64)
	decibels             func(dst, x []T, perDecade, gain, floor float64)
	addScaled, maxScaled func(dst []float64, x []T, scale, first, second float64)
	addPowers            func(dst []float64, x []T, scale float64)

	compareReal, compareComplex func(got, want []T, scale float64) (energy, squares, worst float64)
	sumReal, sumComplex         func(x []T, weights []float64) (re, im, energy float64)
	sumCross                    func(x, y []T, weights []float64) (re, im, xEnergy, yEnergy float64)
}

type (
	converters[T device.Float]    map[sample.DType]func(dst []T, src []byte, offset, scale float64)
	windowLoop[S, T device.Float] func(dst []T, x []S, window []float64, evenLevel, oddLevel float64) (energy float64)
)

// doubleLoops are the vector loops that are the same for both precisions.
type doubleLoops struct {
	peak, energy func(x []float64) float64
	moments      func(x []float64, evenOrigin, oddOrigin, evenTime, oddTime, step float64) (even, odd float64)
	subtractLine func(x []float64, evenLevel, oddLevel, evenSlope, oddSlope, evenTime, oddTime, step float64)
	hash         func(words []uint32) uint64
}
