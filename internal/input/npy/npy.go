// Package npy reads and writes the headers of NumPy's .npy files. Parse describes
// any numeric array so that package strided can stream it as little-endian
// samples in C order. Header makes the header for writing such samples.
package npy

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/fftq/fftq/internal/input/strided"
)

// MaxStart is the largest offset that the first sample can have. Parse reads no further.
const MaxStart = longPrefixBytes + maxHeader

// Info is what a file's header says about its samples.
type Info struct {
	// DType is NumPy's name for the samples after Convert. It is the
	// file's, except that float16 comes as float32 and bool as uint8.
	DType string
	// Shape has at least one axis. An axis may have length 0.
	Shape []int

	Start   int64              // the offset of the first sample
	Size    int                // bytes in a stored sample
	Axes    []strided.Axis     // how the samples lie in the file
	Convert strided.Conversion // nil if they are already stored as little-endian DType
}

// Parse reads the header of a file of size bytes, in format 1.0, 2.0 or 3.0,
// and checks that the file holds all the samples. Like numpy.load, it ignores
// whatever follows them.
func Parse(r io.ReaderAt, size int64) (*Info, error) {
	text, start, err := readHeader(r, size)
	if err != nil {
		return nil, err
	}
	h, err := parseHeader(text)
	if err != nil {
		return nil, err
	}
	f, err := parseFormat(h.descr)
	if err != nil {
		return nil, err
	}
	if len(h.shape) == 0 {
		return nil, errors.New("the file holds a scalar (shape ()); a signal needs at least one axis")
	}
	count, ok := countSamples(h.shape)
	if !ok {
		return nil, fmt.Errorf("the header is damaged: shape %v is larger than any file", h.shape)
	}
	need := count * int64(f.size)
	if have := size - start; have < need {
		return nil, fmt.Errorf("the file is cut short: it has %d bytes of samples; shape %v of %s needs %d",
			have, h.shape, f.name, need)
	}

	info := &Info{
		DType: f.convertedName(),
		Shape: h.shape,
		Start: start,
		Size:  f.size,
		Axes:  strided.Axes(h.shape, f.size, h.fortran),
	}
	if f.needsConversion() {
		info.Convert = f.convert
	}
	return info, nil
}

// countSamples returns the product of shape, or false if the samples' size in bytes could overflow.
// The other axes are checked even if one has length 0, since callers multiply some of the axes.
func countSamples(shape []int) (int64, bool) {
	const limit = math.MaxInt64 / maxSampleBytes
	product := int64(1)
	empty := false
	for _, d := range shape {
		switch {
		case d == 0:
			empty = true
		case int64(d) > limit/product:
			return 0, false
		default:
			product *= int64(d)
		}
	}
	if empty {
		return 0, true
	}
	return product, true
}
