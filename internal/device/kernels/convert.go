package kernels

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// Converter fills dst from the numbers at the start of src.
type Converter[T device.Float] func(dst []T, src []byte)

// Converter returns the conversion of packed real numbers of a type. Each
// becomes (x − offset)·scale, which is computed in double precision and then rounded.
func (k Set[T]) Converter(dtype sample.DType, offset, scale float64) Converter[T] {
	size := dtype.Size()
	isFloat := dtype == sample.Float32 || dtype == sample.Float64
	if isFloat && size == len(device.Bytes([]T{0})) && offset == 0 && scale == 1 {
		return func(dst []T, src []byte) { copy(device.Bytes(dst), exactly(src, len(dst)*size)) }
	}
	plain := plainConverter[T](dtype, offset, scale)
	if k.vector == nil || k.vector.convert[dtype] == nil {
		return plain
	}
	vector := k.vector.convert[dtype]
	return func(dst []T, src []byte) {
		head := k.head(len(dst))
		if head > 0 {
			vector(dst[:head], exactly(src, head*size), offset, scale)
		}
		plain(dst[head:], src[head*size:])
	}
}

func plainConverter[T device.Float](dtype sample.DType, offset, scale float64) Converter[T] {
	switch dtype {
	case sample.Int8:
		return converterOf[int8, T](offset, scale)
	case sample.Uint8:
		return converterOf[uint8, T](offset, scale)
	case sample.Int16:
		return converterOf[int16, T](offset, scale)
	case sample.Uint16:
		return converterOf[uint16, T](offset, scale)
	case sample.Int24:
		return func(dst []T, src []byte) {
			for i := range dst {
				dst[i] = T((float64(device.Int24(src, i)) - offset) * scale)
			}
		}
	case sample.Int32:
		return converterOf[int32, T](offset, scale)
	case sample.Uint32:
		return converterOf[uint32, T](offset, scale)
	case sample.Int64:
		return converterOf[int64, T](offset, scale)
	case sample.Uint64:
		return converterOf[uint64, T](offset, scale)
	case sample.Float32:
		return converterOf[float32, T](offset, scale)
	}
	return converterOf[float64, T](offset, scale)
}

func converterOf[S device.Number, T device.Float](offset, scale float64) Converter[T] {
	return func(dst []T, src []byte) {
		for i, v := range device.View[S](src)[:len(dst)] {
			dst[i] = T((float64(v) - offset) * scale)
		}
	}
}

// ToComplex sets dst to the real numbers of src, with imaginary parts of zero. src may be the second half of dst.
func (k Set[T]) ToComplex(dst, src []T) {
	dst = exactly(dst, 2*len(src))
	head := k.head(len(src))
	if head > 0 {
		k.vector.toComplex(dst, src[:head])
	}
	out := pairsOf(dst[2*head:])
	for i, v := range src[head:] {
		out[i] = pair[T]{v, 0}
	}
}

// Energy returns Σ x², in double precision.
func (k Set[T]) Energy(x []T) float64 {
	var even, odd float64
	head := k.head(len(x))
	if head > 0 {
		even = k.vector.energy(x[:head])
	}
	for _, v := range pairsOf(x[head:]) {
		even += float64(v.a) * float64(v.a)
		odd += float64(v.b) * float64(v.b)
	}
	if len(x)%2 == 1 {
		last := float64(x[len(x)-1])
		even += last * last
	}
	return even + odd
}

// Peak returns the largest |x|, or NaN if there is one.
func (k Set[T]) Peak(x []float64) float64 {
	var peak float64
	head := k.head(len(x))
	if head > 0 {
		peak = k.doubles.peak(x[:head])
		if math.IsNaN(k.doubles.energy(x[:head])) { // the vector loop may lose a NaN
			return math.NaN()
		}
	}
	for _, v := range x[head:] {
		peak = max(peak, math.Abs(v))
	}
	return peak
}
