// Package sample describes arrays of samples: their element types, their
// precisions and their values. Operations and devices use it in place of package
// schema, which imports them.
package sample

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
	Int24      DType = "int24"
	Int32      DType = "int32"
	Int64      DType = "int64"
	Uint8      DType = "uint8"
	Uint16     DType = "uint16"
	Uint32     DType = "uint32"
	Uint64     DType = "uint64"
	CInt8      DType = "cint8"
	CInt16     DType = "cint16"
	CInt32     DType = "cint32"
	CUint8     DType = "cuint8"
	CUint16    DType = "cuint16"
	CUint32    DType = "cuint32"
)

// Part returns the type of a complex type's real and imaginary parts, and any other type itself.
func (t DType) Part() DType {
	switch t {
	case Complex64:
		return Float32
	case Complex128:
		return Float64
	case CInt8, CInt16, CInt32, CUint8, CUint16, CUint32:
		return t[1:]
	}
	return t
}

// Size returns the bytes in one element, or 0 for an unknown type.
func (t DType) Size() int {
	if t.IsComplex() {
		return 2 * t.Part().Size()
	}
	switch t {
	case Int8, Uint8:
		return 1
	case Int16, Uint16:
		return 2
	case Int24:
		return 3
	case Float32, Int32, Uint32:
		return 4
	case Float64, Int64, Uint64:
		return 8
	}
	return 0
}

// IsComplex reports whether an element is a real part and then an imaginary one.
func (t DType) IsComplex() bool { return t.Part() != t }

// Precision returns the least precision that holds every value of the type.
func (t DType) Precision() Precision {
	if t.Part() == Float32 || t.Part().Size() <= 3 {
		return Single
	}
	return Double
}

// Precision is the floating-point width of the arithmetic and of the output.
type Precision string

// The precisions.
const (
	Single Precision = "single"
	Double Precision = "double"
)

// Real returns the type of a real number of this precision.
func (p Precision) Real() DType {
	if p == Single {
		return Float32
	}
	return Float64
}

// Complex returns the type of a complex number of this precision.
func (p Precision) Complex() DType {
	if p == Single {
		return Complex64
	}
	return Complex128
}

// DType returns the complex or the real type of this precision.
func (p Precision) DType(isComplex bool) DType {
	if isComplex {
		return p.Complex()
	}
	return p.Real()
}

// Epsilon returns the distance from 1 to the next number of this precision.
func (p Precision) Epsilon() float64 {
	if p == Single {
		return 0x1p-23
	}
	return 0x1p-52
}

// SmallestNormal returns the smallest positive number that has all the precision's digits.
func (p Precision) SmallestNormal() float64 {
	if p == Single {
		return 0x1p-126
	}
	return 0x1p-1022
}
