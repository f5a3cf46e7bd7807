package cpu

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/schema"
)

// lineReader fills dst, whose elements have `to` parts, from the source's element `first` on.
// If they have more parts than the source's, the imaginary ones stay as they were.
type lineReader[T device.Float] func(dst []T, to, first int)

func lineReaderFor[T device.Float](src *device.Source) lineReader[T] {
	switch src.DType.Part() {
	case schema.Float32:
		return linesOf[float32, T](src)
	case schema.Int8:
		return linesOfBytes[int8, T](src)
	case schema.Int16:
		return linesOf[int16, T](src)
	case schema.Int24:
		offset, scale, _ := src.Scaling()
		return func(dst []T, to, at int) {
			for i := 0; i < len(dst); i, at = i+to, at+src.Stride {
				dst[i] = T((float64(device.Int24(src.Data, at)) - offset) * scale)
			}
		}
	case schema.Int32:
		return linesOf[int32, T](src)
	case schema.Int64:
		return linesOf[int64, T](src)
	case schema.Uint8:
		return linesOfBytes[uint8, T](src)
	case schema.Uint16:
		return linesOf[uint16, T](src)
	case schema.Uint32:
		return linesOf[uint32, T](src)
	case schema.Uint64:
		return linesOf[uint64, T](src)
	}
	return linesOf[float64, T](src)
}

func linesOf[S device.Number, T device.Float](src *device.Source) lineReader[T] {
	data, from, stride := device.View[S](src.Data), parts(src.DType.IsComplex()), src.Stride
	offset, scale, scaled := src.Scaling()
	same, isSame := any(data).([]T)
	return func(dst []T, to, first int) {
		line := data[first*from:]
		switch {
		case stride == 1 && from < to:
			out := pairsOf(dst)
			for i, v := range line[:len(out)] {
				out[i].a = T((float64(v) - offset) * scale)
			}
		case stride != 1 || from != to:
			for i, at := 0, 0; i < len(dst); i, at = i+to, at+stride*from {
				dst[i] = T((float64(line[at]) - offset) * scale)
				if from == 2 {
					dst[i+1] = T((float64(line[at+1]) - offset) * scale)
				}
			}
		case isSame:
			copy(dst, same[first*from:])
		case scaled:
			for i, v := range line[:len(dst)] {
				dst[i] = T((float64(v) - offset) * scale)
			}
		default:
			for i, v := range line[:len(dst)] {
				dst[i] = T(v)
			}
		}
	}
}

// linesOfBytes looks packed samples up, which is quicker than converting them.
func linesOfBytes[S int8 | uint8, T device.Float](src *device.Source) lineReader[T] {
	convert, from := linesOf[S, T](src), parts(src.DType.IsComplex())
	offset, scale, _ := src.Scaling()
	table := new([256]T)
	for i := range table {
		table[i] = T((float64(S(i)) - offset) * scale)
	}
	return func(dst []T, to, first int) {
		if src.Stride != 1 || from != to {
			convert(dst, to, first)
			return
		}
		lookUp(dst, src.Data[first*from:], table)
	}
}

func lookUp[T device.Float](dst []T, src []byte, table *[256]T) {
	for ; len(dst) >= 4 && len(src) >= 4; dst, src = dst[4:], src[4:] {
		dst[0], dst[1], dst[2], dst[3] = table[src[0]], table[src[1]], table[src[2]], table[src[3]]
	}
	for i := range dst {
		dst[i] = table[src[i]]
	}
}

// readerFor returns a function that converts one array of src, cut or padded to fit the buffer.
func readerFor[T device.Float](src *device.Source, b device.Buffer) func(dst []T, row int) {
	read, to := lineReaderFor[T](src), parts(b.Complex)
	have := device.Shape{min(src.Shape[0], b.Shape[0]), min(src.Shape[1], b.Shape[1]), min(src.Shape[2], b.Shape[2])}
	return func(dst []T, row int) {
		if have != b.Shape || src.DType.IsComplex() != b.Complex {
			clear(dst)
		}
		if have.Points() == 0 {
			return
		}
		for i := range have[0] {
			for j := range have[1] {
				read(dst[(i*b.Shape[1]+j)*b.Shape[2]*to:][:have[2]*to], to, row*src.Dist+(i*src.Shape[1]+j)*src.Shape[2])
			}
		}
	}
}

func parts(isComplex bool) int {
	if isComplex {
		return 2
	}
	return 1
}
