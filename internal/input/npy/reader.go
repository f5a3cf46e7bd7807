// Package npy streams NumPy's .npy files: it reads any numeric array as
// little-endian samples in C order, and makes the header for writing one.
package npy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/fftq/fftq/internal/input/strided"
)

// MaxStart is the most bytes that Parse reads.
const MaxStart = 12 + maxHeader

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
	Convert strided.Conversion // nil if they are stored as DType, little-endian
}

// A Reader streams the samples of one .npy file in C order, little-endian,
// whatever the file's order. A file that has shrunk since NewReader gives an
// error that is neither io.EOF nor io.ErrUnexpectedEOF.
type Reader struct {
	io.Reader
	Info
}

// NewReader parses a file of size bytes, as Parse does, and reads its samples.
func NewReader(r io.ReaderAt, size int64) (*Reader, error) {
	in, err := Parse(r, size)
	if err != nil {
		return nil, err
	}
	stored := strided.NewReader(context.Background(), r, in.Start, in.Axes, in.Size)
	return &Reader{in.Convert.Reader(stored, strided.Count(in.Axes), in.Size), *in}, nil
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
	count, ok := elements(h.shape)
	if !ok {
		return nil, fmt.Errorf("the header is damaged: shape %v is larger than any file", h.shape)
	}
	need := count * int64(f.size)
	if have := size - start; have < need {
		return nil, fmt.Errorf("the file is cut short: it has %d bytes of samples; shape %v of %s needs %d",
			have, h.shape, f.name, need)
	}

	in := &Info{DType: f.result(), Shape: h.shape, Start: start, Size: f.size, Axes: strided.Axes(h.shape, f.size, h.fortran)}
	if !f.asStored() {
		in.Convert = f.convert
	}
	return in, nil
}

// elements returns the product of shape, or false if its bytes could overflow.
// A zero does not excuse the other axes, since callers multiply some of them.
func elements(shape []int) (int64, bool) {
	const limit = math.MaxInt64 / maxElementSize
	product, empty := int64(1), false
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
