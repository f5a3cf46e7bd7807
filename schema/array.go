package schema

import (
	"math"
	"slices"

	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/sample"
)

// DType is the type of an array's elements, by NumPy's name.
type DType string

// The element types.
const (
	Float32    DType = "float32"
	Float64    DType = "float64"
	Complex64  DType = "complex64"
	Complex128 DType = "complex128"
	Int8       DType = "int8"
	Int16      DType = "int16"
	Int32      DType = "int32"
	Int64      DType = "int64"
	Uint8      DType = "uint8"
	Uint16     DType = "uint16"
	Uint32     DType = "uint32"
	Uint64     DType = "uint64"

	// NumPy has no names for these: three bytes, and pairs of I and then Q.
	Int24   DType = "int24"
	CInt8   DType = "cint8"
	CInt16  DType = "cint16"
	CInt32  DType = "cint32"
	CUint8  DType = "cuint8"
	CUint16 DType = "cuint16"
	CUint32 DType = "cuint32"
)

// Part returns the type of a complex type's real and imaginary parts, and any other type itself.
func (t DType) Part() DType { return DType(sample.DType(t).Part()) }

// Size returns the bytes in one element, or 0 for an unknown type.
func (t DType) Size() int { return sample.DType(t).Size() }

// IsComplex reports whether an element is a real part and then an imaginary one.
func (t DType) IsComplex() bool { return sample.DType(t).IsComplex() }

// Array is a block of samples. Data is little-endian and in C order, as from
// NumPy's tobytes. In a decoded message it is a slice of that message, and so
// may lie at any address.
type Array struct {
	DType DType
	Shape []int
	Data  []byte
	Blob  *Blob // if not nil, holds the bytes in place of Data
	File  *File // likewise, for a job's inputs and a result's output
	// Direct, likewise, says that the bytes travel on a connection between the producer and the worker.
	Direct bool

	// Each number x of an integer type, I and Q alike, stands for (x − Offset) × Scale. A Scale of 0 means 1.
	Offset, Scale float64
}

// form returns the array without its bytes, as package op takes it.
func (a *Array) form() sample.Array {
	return sample.Array{DType: sample.DType(a.DType), Shape: a.Shape, Offset: a.Offset, Scale: a.Scale}
}

// packedBytes returns what the shape needs, or math.MaxInt if that overflows.
func (a *Array) packedBytes() int { return sample.Product(a.DType.Size(), a.Shape...) }

// checkForm checks everything but the data.
func (a *Array) checkForm(key string) error {
	if a.DType.Size() == 0 {
		return errorf(Unsupported, "%s.dtype is %s; use float32, float64, complex64, complex128, int or uint with 8, 16, 32 or 64, int24, or cint or cuint with 8, 16 or 32",
			key, param.Quote(string(a.DType)))
	}
	if part := a.DType.Part(); (a.Offset != 0 || a.Scale != 0) && (part == Float32 || part == Float64) {
		return errorf(BadJob, "%s has an offset or a scale, which only integers take, and its dtype is %s", key, a.DType)
	}
	const largest = 1e100 // so that every sample stays finite
	if !(math.Abs(a.Offset) <= largest && math.Abs(a.Scale) <= largest) {
		return errorf(BadJob, "%s has the offset %v and the scale %v; each must lie between -1e100 and 1e100", key, a.Offset, a.Scale)
	}
	if len(a.Shape) > maxAxes {
		return errorf(BadJob, "%s.shape has %d axes; at most %d are allowed", key, len(a.Shape), maxAxes)
	}
	if slices.ContainsFunc(a.Shape, func(n int) bool { return n < 0 }) {
		return errorf(BadJob, "%s.shape %v has a negative length", key, a.Shape)
	}
	if a.packedBytes() == math.MaxInt {
		return errorf(TooLarge, "%s.shape %v of %s overflows a 64-bit size", key, a.Shape, a.DType)
	}
	return a.location().check(key + "." + a.location().key())
}

// checkPacked checks that the data is exactly what the shape needs.
func (a *Array) checkPacked(key string) error {
	if at := a.location(); at.size() != a.packedBytes() {
		return errorf(BadJob, "%s.%s has %d bytes; shape %v of %s needs %d", key, at.key(), at.size(), a.Shape, a.DType, a.packedBytes())
	}
	return nil
}
