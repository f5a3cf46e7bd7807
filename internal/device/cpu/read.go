package cpu

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// lineReader fills dst from the source's element first on. An element of dst has dstParts real
// numbers. If dst is complex and the source is real, the imaginary parts stay as they were.
type lineReader[T device.Float] func(dst []T, dstParts, first int)

func lineReaderFor[T device.Float](src *device.Source) lineReader[T] {
	switch src.DType.Part() {
	case sample.Float32:
		return linesOf[float32, T](src)
	case sample.Int8:
		return linesOfBytes[int8, T](src)
	case sample.Int16:
		return linesOf[int16, T](src)
	case sample.Int24:
		offset, scale, _ := src.Scaling()
		return func(dst []T, dstParts, at int) {
			for i := 0; i < len(dst); i, at = i+dstParts, at+src.Stride {
				dst[i] = T((float64(device.Int24(src.Data, at)) - offset) * scale)
			}
		}
	case sample.Int32:
		return linesOf[int32, T](src)
	case sample.Int64:
		return linesOf[int64, T](src)
	case sample.Uint8:
		return linesOfBytes[uint8, T](src)
	case sample.Uint16:
		return linesOf[uint16, T](src)
	case sample.Uint32:
		return linesOf[uint32, T](src)
	case sample.Uint64:
		return linesOf[uint64, T](src)
	}
	return linesOf[float64, T](src)
}

func linesOf[S device.Number, T device.Float](src *device.Source) lineReader[T] {
	data := device.View[S](src.Data)
	srcParts := partsOf(src.DType.IsComplex())
	stride := src.Stride
	offset, scale, scaled := src.Scaling()
	same, isSame := any(data).([]T)
	return func(dst []T, dstParts, first int) {
		line := data[first*srcParts:]
		switch {
		case stride == 1 && srcParts < dstParts:
			out := pairsOf(dst)
			for i, v := range line[:len(out)] {
				out[i].a = T((float64(v) - offset) * scale)
			}
		case stride != 1 || srcParts != dstParts:
			for i, at := 0, 0; i < len(dst); i, at = i+dstParts, at+stride*srcParts {
				dst[i] = T((float64(line[at]) - offset) * scale)
				if srcParts == 2 {
					dst[i+1] = T((float64(line[at+1]) - offset) * scale)
				}
			}
		case isSame:
			copy(dst, same[first*srcParts:])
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

// linesOfBytes looks packed samples up in a table, which is quicker than converting them.
func linesOfBytes[S int8 | uint8, T device.Float](src *device.Source) lineReader[T] {
	convert := linesOf[S, T](src)
	srcParts := partsOf(src.DType.IsComplex())
	offset, scale, _ := src.Scaling()
	table := new([256]T)
	for i := range table {
		table[i] = T((float64(S(i)) - offset) * scale)
	}
	return func(dst []T, dstParts, first int) {
		if src.Stride != 1 || srcParts != dstParts {
			convert(dst, dstParts, first)
			return
		}
		lookUp(dst, src.Data[first*srcParts:], table)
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
	read := lineReaderFor[T](src)
	dstParts := partsOf(b.Complex)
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
				line := dst[(i*b.Shape[1]+j)*b.Shape[2]*dstParts:][:have[2]*dstParts]
				first := row*src.Dist + (i*src.Shape[1]+j)*src.Shape[2]
				read(line, dstParts, first)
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
