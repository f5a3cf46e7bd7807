package sample

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
)

// Array is a block of samples, little-endian and in C order. Data is nil where only the form matters.
type Array struct {
	DType DType
	Shape []int
	Data  []byte

	// Each number x of an integer type stands for (x − Offset) × Scale. A Scale of 0 means 1.
	Offset, Scale float64
}

// At returns the value of element i. It is for small arrays, such as kernels:
// devices have their own, faster code.
func (a *Array) At(i int) complex128 {
	if a.DType.IsComplex() {
		return complex(a.number(2*i), a.number(2*i+1))
	}
	return complex(a.number(i), 0)
}

func (a *Array) number(i int) float64 {
	part := a.DType.Part()
	size := part.Size()
	var padded [8]byte
	copy(padded[:], a.Data[i*size:][:size])
	word := binary.LittleEndian.Uint64(padded[:])

	value := float64(word)
	switch part {
	case Float32:
		return float64(math.Float32frombits(uint32(word)))
	case Float64:
		return math.Float64frombits(word)
	case Int8, Int16, Int24, Int32, Int64:
		unused := 64 - 8*size
		value = float64(int64(word<<unused) >> unused) // extends the sign
	}
	return (value - a.Offset) * cmp.Or(a.Scale, 1)
}

// Encode returns the bytes of real numbers, rounded to a precision.
func Encode(values []float64, p Precision) []byte {
	data := make([]byte, 0, len(values)*p.Real().Size())
	for _, v := range values {
		if p == Single {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(v)))
		} else {
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(v))
		}
	}
	return data
}

// Number returns the ith real number of little-endian bytes, which need not be aligned.
func (p Precision) Number(data []byte, i int) float64 {
	if p == Single {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
}

// SetNumber stores a number where Number reads it.
func (p Precision) SetNumber(data []byte, i int, number float64) {
	if p == Single {
		binary.LittleEndian.PutUint32(data[4*i:], math.Float32bits(float32(number)))
		return
	}
	binary.LittleEndian.PutUint64(data[8*i:], math.Float64bits(number))
}

// Product multiplies lengths that are not negative. It stops at math.MaxInt,
// so that a size that overflows is still too large for any limit.
func Product(first int, rest ...int) int {
	product := first
	for _, n := range rest {
		high, low := bits.Mul(uint(product), uint(n))
		product = int(low)
		if high != 0 || product < 0 {
			product = math.MaxInt
		}
	}
	return product
}

// KahanSum is a running sum that keeps what rounding would drop.
type KahanSum struct {
	Sum    float64
	excess float64
}

// Add adds a term.
func (k *KahanSum) Add(term float64) {
	term -= k.excess
	next := k.Sum + term
	k.excess = next - k.Sum - term
	k.Sum = next
}
