package device

import (
	"math"
	"unsafe"
)

// Float is a real number of either precision.
type Float interface{ float32 | float64 }

// Number is a sample, or one part of a complex sample.
type Number interface {
	Float | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// View returns little-endian bytes as numbers, with no copy. The bytes need no
// alignment on the processors that fftq supports, amd64 and arm64.
func View[T Number](data []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(zero)))
}

// Bytes is the reverse of View.
func Bytes[T Number](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

// AsDoubles returns floats of so many bytes each as doubles. It copies them only if they are single.
func AsDoubles(data []byte, size int) []float64 {
	if size == doubleSize {
		return View[float64](data)
	}
	singles := View[float32](data)
	doubles := make([]float64, len(singles))
	for i, v := range singles {
		doubles[i] = float64(v)
	}
	return doubles
}

// ScaleFor returns a power of two near peak whose reciprocal is a normal number
// too. It is 1 for zero, NaN and Inf.
func ScaleFor(peak float64) float64 {
	_, exponent := math.Frexp(peak)
	return math.Ldexp(1, min(max(exponent, -1000), 1000))
}

// Finite reports whether x is neither NaN nor Inf.
func Finite(x float64) bool { return x-x == 0 }

// Int24 returns number i of data that holds three bytes for each.
func Int24(data []byte, i int) int32 {
	b := data[3*i:][:3]
	return int32(b[0]) | int32(b[1])<<8 | int32(int8(b[2]))<<16
}
