package devicetest

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/fftq/fftq/schema"
)

var dtypes = []schema.DType{
	schema.Float32, schema.Float64, schema.Complex64, schema.Complex128,
	schema.Int8, schema.Int16, schema.Int32, schema.Int64,
	schema.Uint8, schema.Uint16, schema.Uint32, schema.Uint64,
	schema.Int24, schema.CInt8, schema.CInt16, schema.CInt32, schema.CUint8, schema.CUint16, schema.CUint32,
}

var (
	floatTypes     = dtypes[:4]
	realFloatTypes = dtypes[:2]
)

func isInteger(dtype schema.DType) bool { return strings.Contains(string(dtype), "int") }

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func points(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

// noise returns values whose parts lie between -1 and 1.
func noise(r *rand.Rand, count int) []complex128 {
	values := make([]complex128, count)
	for i := range values {
		values[i] = complex(2*r.Float64()-1, 2*r.Float64()-1)
	}
	return values
}

// times scales part by part: a complex product would turn an Inf into a NaN.
func times(values []complex128, factor float64) []complex128 {
	scaled := make([]complex128, len(values))
	for i, v := range values {
		scaled[i] = complex(real(v)*factor, imag(v)*factor)
	}
	return scaled
}

// noiseOf returns the bytes of noise. Integers cover their type's whole range.
func noiseOf(r *rand.Rand, dtype schema.DType, count int) []byte {
	if !isInteger(dtype) {
		return encode(dtype, noise(r, count))
	}
	data := make([]byte, count*dtype.Size())
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func noiseArray(r *rand.Rand, dtype schema.DType, shape ...int) *schema.Array {
	return &schema.Array{DType: dtype, Shape: shape, Data: noiseOf(r, dtype, points(shape))}
}

// encode rounds values to a floating-point type. A real one drops the imaginary parts.
func encode(dtype schema.DType, values []complex128) []byte {
	data := make([]byte, 0, len(values)*dtype.Size())
	for _, v := range values {
		data = appendValue(data, dtype, v)
	}
	return data
}

func appendValue(data []byte, dtype schema.DType, v complex128) []byte {
	le := binary.LittleEndian
	switch dtype {
	case schema.Float32:
		return le.AppendUint32(data, math.Float32bits(float32(real(v))))
	case schema.Float64:
		return le.AppendUint64(data, math.Float64bits(real(v)))
	case schema.Complex64:
		return le.AppendUint64(data, uint64(math.Float32bits(float32(real(v))))|uint64(math.Float32bits(float32(imag(v))))<<32)
	}
	return le.AppendUint64(le.AppendUint64(data, math.Float64bits(real(v))), math.Float64bits(imag(v)))
}

// element returns element i of the array's data.
func element(a schema.Array, i int) complex128 {
	le := binary.LittleEndian
	b := a.Data[i*a.DType.Size():]
	var re, im float64
	if part, isPair := strings.CutPrefix(string(a.DType), "c"); isPair && strings.Contains(part, "int") {
		a.DType = schema.DType(part)
		return element(a, 2*i) + 1i*element(a, 2*i+1)
	}
	switch a.DType {
	case schema.Int24:
		re = float64(int32(le.Uint32([]byte{0, b[0], b[1], b[2]})) >> 8)
	case schema.Complex64:
		im = float64(math.Float32frombits(le.Uint32(b[4:])))
		fallthrough
	case schema.Float32:
		re = float64(math.Float32frombits(le.Uint32(b)))
	case schema.Complex128:
		im = math.Float64frombits(le.Uint64(b[8:]))
		fallthrough
	case schema.Float64:
		re = math.Float64frombits(le.Uint64(b))
	case schema.Int8:
		re = float64(int8(b[0]))
	case schema.Int16:
		re = float64(int16(le.Uint16(b)))
	case schema.Int32:
		re = float64(int32(le.Uint32(b)))
	case schema.Int64:
		re = float64(int64(le.Uint64(b)))
	case schema.Uint8:
		re = float64(b[0])
	case schema.Uint16:
		re = float64(le.Uint16(b))
	case schema.Uint32:
		re = float64(le.Uint32(b))
	case schema.Uint64:
		re = float64(le.Uint64(b))
	}
	return complex((re-a.Offset)*cmp.Or(a.Scale, 1), im)
}

// inputShape returns the shape of the array that a transform of lengths n reads.
func inputShape(op schema.Op, n []int) []int {
	shape := slices.Clone(n)
	if op == schema.IRFFT {
		shape[len(n)-1] = n[len(n)-1]/2 + 1
	}
	return shape
}

// jobOf returns a transform of lengths n, on arrays that need no padding or cutting.
func jobOf(op schema.Op, precision schema.Precision, n []int, arrays ...[]complex128) *schema.Job {
	dtype := precision.Complex()
	if op == schema.RFFT {
		dtype = precision.Real()
	}
	shape := append([]int{len(arrays)}, inputShape(op, n)...)
	return &schema.Job{Op: op, Rank: len(n), N: n, Input: arrayOf(dtype, shape, slices.Concat(arrays...)...)}
}

func arrayOf(dtype schema.DType, shape []int, values ...complex128) schema.Array {
	return schema.Array{DType: dtype, Shape: shape, Data: encode(dtype, values)}
}

// noises returns arrays of noise for jobOf.
func noises(r *rand.Rand, op schema.Op, n []int, count int) [][]complex128 {
	arrays := make([][]complex128, count)
	for i := range arrays {
		arrays[i] = noise(r, points(inputShape(op, n)))
	}
	return arrays
}

// eachKind visits every operation in both precisions.
func eachKind(visit func(op schema.Op, precision schema.Precision)) {
	for _, op := range ops {
		for _, precision := range precisions {
			visit(op, precision)
		}
	}
}
