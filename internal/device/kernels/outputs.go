package kernels

import (
	"math"

	"github.com/fftq/fftq/internal/device"
)

// Factors are three numbers to multiply by in double precision. They are
// applied one after another, since their product may be out of range.
type Factors struct{ Scale, First, Second float64 }

func (f Factors) apply(x float64) float64 { return x * f.Scale * f.First * f.Second }

// Scale sets dst to x times the factors.
func (k Set[T]) Scale(dst, x []T, f Factors) {
	dst = exactly(dst, len(x))
	head := k.head(len(x))
	if head > 0 {
		k.vector.scale(dst, x[:head], f.Scale, f.First, f.Second)
	}
	for i := head; i < len(x); i++ {
		dst[i] = T(f.apply(float64(x[i])))
	}
}

// AddScaled adds x times the factors to dst.
func (k Set[T]) AddScaled(dst []float64, x []T, f Factors) {
	dst = exactly(dst, len(x))
	head := k.head(len(x))
	if head > 0 {
		k.vector.addScaled(dst, x[:head], f.Scale, f.First, f.Second)
	}
	for i := head; i < len(x); i++ {
		dst[i] += f.apply(float64(x[i]))
	}
}

// MaxScaled raises dst to x times the factors, where that is larger. A NaN on either side gives a NaN.
func (k Set[T]) MaxScaled(dst []float64, x []T, f Factors) {
	dst = exactly(dst, len(x))
	head := k.head(len(x))
	if head > 0 {
		k.vector.maxScaled(dst, x[:head], f.Scale, f.First, f.Second)
	}
	for i := head; i < len(x); i++ {
		dst[i] = max(dst[i], f.apply(float64(x[i])))
	}
}

// AddPowers adds |x|² times the factors to dst, for complex x.
func (k Set[T]) AddPowers(dst []float64, x []T, f Factors) {
	x = exactly(x, 2*len(dst))
	head := 0
	if f.First == 1 && f.Second == 1 { // true unless the samples are tiny or huge
		head = k.head(len(dst))
	}
	if head > 0 {
		k.vector.addPowers(dst[:head], x, f.Scale)
	}
	dst = dst[head:]
	for i, v := range pairsOf(x[2*head:]) {
		re, im := float64(v.a), float64(v.b)
		dst[i] += f.apply(re*re + im*im)
	}
}

// Decibels sets dst to perDecade·(log₁₀ x + gain), but to no less than floor. A negative x counts as 0.
func (k Set[T]) Decibels(dst, x []T, perDecade, gain, floor float64) {
	dst = exactly(dst, len(x))
	head := k.head(len(x))
	if head > 0 && !device.Finite(k.vector.energy(x[:head])) {
		head = 0 // the vector loop takes no NaN, no Inf and nothing huge
	}
	if head > 0 {
		k.vector.decibels(dst, x[:head], perDecade, gain, floor)
	}
	for i := head; i < len(x); i++ {
		dst[i] = T(max(floor, perDecade*(log10(max(float64(x[i]), 0))+gain)))
	}
}

// log10 is math.Log10, but is right for denormal numbers on amd64 too.
func log10(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log10(x*0x1p54) - 54*math.Ln2/math.Ln10
	}
	return math.Log10(x)
}

// AllFinite reports whether x has no NaN and no Inf.
func (k Set[T]) AllFinite(x []T) bool {
	if device.Finite(k.Energy(x)) {
		return true
	}
	for _, v := range x { // the squares of finite doubles can overflow
		if !device.Finite(float64(v)) {
			return false
		}
	}
	return true
}

// OutputHash returns device.OutputHash(data).
func (k Set[T]) OutputHash(data []byte) uint64 {
	words := device.View[uint32](data)
	var hash uint64
	head := k.head(min(len(words), math.MaxInt32))
	if head > 0 {
		// The 1 that is added to each word gives the sum of the first odd numbers, which is a square.
		hash = k.doubles.hash(words[:head]) + uint64(head)*uint64(head)
	}
	for i := head; i < len(words); i++ {
		hash += (uint64(words[i]) + 1) * uint64(2*i+1)
	}
	return hash
}
