package cpu

import (
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/kernels"
)

// lineReader fills dst from the source's element first on.
type lineReader[T device.Float] func(dst []T, first int)

// lineReaderFor returns the reader of a source. If it is to give complex numbers and the source is real, their imaginary parts are zero.
func lineReaderFor[T device.Float](k kernels.Set[T], src *device.Source, asComplex bool) lineReader[T] {
	offset, scale, _ := src.Scaling()
	convert := k.Converter(src.DType.Part(), offset, scale)
	size, parts := src.DType.Size(), partsOf(src.DType.IsComplex())

	read := func(dst []T, first int) { convert(dst, src.Data[first*size:]) }
	if src.Stride != 1 {
		var packed []byte
		read = func(dst []T, first int) {
			packed = gather(packed[:0], src.Data[first*size:], len(dst)/parts, size, src.Stride)
			convert(dst, packed)
		}
	}
	if src.DType.IsComplex() == asComplex {
		return read
	}
	return func(dst []T, first int) {
		reals := dst[len(dst)/2:]
		read(reals, first)
		k.ToComplex(dst, reals)
	}
}

// gather appends to dst every stride-th element of src, until it has count of them. An element has size bytes.
func gather(dst, src []byte, count, size, stride int) []byte {
	dst = slices.Grow(dst, count*size)[:count*size]
	switch size {
	case 1:
		gatherNumbers(dst, src, stride)
	case 2:
		gatherNumbers(device.View[uint16](dst), device.View[uint16](src), stride)
	case 4:
		gatherNumbers(device.View[uint32](dst), device.View[uint32](src), stride)
	case 8:
		gatherNumbers(device.View[uint64](dst), device.View[uint64](src), stride)
	default:
		for i := range count {
			copy(dst[i*size:][:size], src[i*stride*size:])
		}
	}
	return dst
}

func gatherNumbers[N device.Number](dst, src []N, stride int) {
	for i := range dst {
		dst[i] = src[i*stride]
	}
}

// readerFor returns a function that converts one array of src, cut or padded to fit the buffer.
func readerFor[T device.Float](k kernels.Set[T], src *device.Source, b device.Buffer) func(dst []T, row int) {
	read := lineReaderFor(k, src, b.Complex)
	dstParts := partsOf(b.Complex)
	have := device.Shape{min(src.Shape[0], b.Shape[0]), min(src.Shape[1], b.Shape[1]), min(src.Shape[2], b.Shape[2])}
	return func(dst []T, row int) {
		if have != b.Shape {
			clear(dst)
		}
		if have.Points() == 0 {
			return
		}
		for i := range have[0] {
			for j := range have[1] {
				line := dst[(i*b.Shape[1]+j)*b.Shape[2]*dstParts:][:have[2]*dstParts]
				first := row*src.Dist + (i*src.Shape[1]+j)*src.Shape[2]
				read(line, first)
			}
		}
	}
}

// partsOf returns how many real numbers an element has.
func partsOf(isComplex bool) int {
	if isComplex {
		return 2
	}
	return 1
}
