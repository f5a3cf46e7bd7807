package npy

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/x448/float16"

	"github.com/fftq/fftq/internal/input/strided"
)

const (
	maxSampleBytes = 16
	saveNumbers    = "save an array of integers, floats or complex numbers"
)

// A format is the way that a file stores one sample.
type format struct {
	name      string // NumPy's, such as "float32"
	code      string // the type string without its byte order, such as "f4"
	size      int    // bytes
	bigEndian bool
}

func formats() []format {
	return []format{
		{name: "bool", code: "b1", size: 1},
		{name: "int8", code: "i1", size: 1},
		{name: "int16", code: "i2", size: 2},
		{name: "int32", code: "i4", size: 4},
		{name: "int64", code: "i8", size: 8},
		{name: "uint8", code: "u1", size: 1},
		{name: "uint16", code: "u2", size: 2},
		{name: "uint32", code: "u4", size: 4},
		{name: "uint64", code: "u8", size: 8},
		{name: "float16", code: "f2", size: 2},
		{name: "float32", code: "f4", size: 4},
		{name: "float64", code: "f8", size: 8},
		{name: "complex64", code: "c8", size: 8},
		{name: "complex128", code: "c16", size: 16},
	}
}

// parseFormat reads a type string such as "<f4". One that states no byte order
// is taken as little-endian, as NumPy does on all common machines.
func parseFormat(descr string) (format, error) {
	code := descr
	if code != "" && strings.IndexByte("<>|=", code[0]) >= 0 {
		code = code[1:]
	}
	for _, f := range formats() {
		if f.code == code {
			f.bigEndian = descr[0] == '>' && f.size > 1
			return f, nil
		}
	}

	found, remedy := "an unknown type", saveNumbers
	switch {
	case code == "f12", code == "f16":
		found, remedy = "long doubles", "convert them with astype('float64')"
	case code == "c24", code == "c32":
		found, remedy = "complex long doubles", "convert them with astype('complex128')"
	case strings.HasPrefix(code, "O"):
		found, remedy = "pickled Python objects", saveNumbers+", with rows of equal length"
	case strings.IndexAny(code, "SUa") == 0:
		found = "strings"
	case strings.IndexAny(code, "Mm") == 0:
		found = "dates or durations"
	case strings.HasPrefix(code, "V"):
		found = "raw records"
	}
	return format{}, fmt.Errorf("the file holds %s (dtype %.40q); %s", found, descr, remedy)
}

// convertedName is NumPy's name for the type that convert returns.
func (f format) convertedName() string {
	switch f.name {
	case "float16":
		return "float32"
	case "bool":
		return "uint8"
	}
	return f.name
}

func (f format) needsConversion() bool {
	return f.bigEndian || f.convertedName() != f.name
}

// convert turns whole samples into little-endian ones of the converted type, in
// place. For float16, p needs a capacity of twice its length.
func (f format) convert(p []byte) []byte {
	if f.bigEndian {
		width := f.size
		if f.code[0] == 'c' {
			width /= 2 // the real and the imaginary part are swapped separately
		}
		strided.Swap(p, width)
	}
	switch f.name {
	case "float16":
		return widenFloat16(p)
	case "bool":
		for i, b := range p {
			p[i] = min(b, 1)
		}
	}
	return p
}

// widenFloat16 converts to float32 in place. It works from the end, so that it overwrites only what it has read.
func widenFloat16(p []byte) []byte {
	wide := p[:2*len(p)]
	for i := len(p) - 2; i >= 0; i -= 2 {
		x := float16.Frombits(binary.LittleEndian.Uint16(p[i:])).Float32()
		binary.LittleEndian.PutUint32(wide[2*i:], math.Float32bits(x))
	}
	return wide
}
