// Package mat streams one numeric variable out of a MATLAB file of version 5, 6 or 7.
//
// These versions share one format. After a header come elements, each a tag (a type and a size) and
// its data. A variable is a matrix element, which may be compressed. Its data is more elements: the
// flags, the shape, the name, and then the real and the imaginary parts, or a struct's fields.
package mat

import (
	"context"
	"io"

	"github.com/fftq/fftq/internal/sample"
)

// Info describes the variable that Read wrote.
type Info struct {
	Name  string // as FILE.mat:NAME would give it, such as "x" or "s.x"
	DType sample.DType
	Shape []int   // MATLAB's: at least two axes, of which the first varies fastest
	Rate  float64 // in Hz, or 0 if the file states none
	// Several is true if no name was given, and the variable is the largest of several arrays.
	Several bool
	Notes   []string
}

// Read writes one variable of a file of size bytes to w, as packed little-endian numbers in Fortran
// order. They have the type of the variable's class, and are not scaled. A logical comes as uint8.
// Complex parts are interleaved, and complex integers come as complex64 or complex128.
//
// name may reach into 1×1 structs, as in "s.x". If it is empty, Read takes the largest numeric array
// of more than one element, in a struct or not. It passes over the times that lie beside a signal.
//
// After an error, what was written must be thrown away. The error is never io.EOF.
func Read(ctx context.Context, r io.ReaderAt, size int64, name string, w io.Writer) (*Info, error) {
	f, err := openFile(ctx, r, size)
	if err != nil {
		return nil, err
	}
	variables, err := f.listVariables()
	if err != nil {
		return nil, err
	}
	chosen, err := f.choose(variables, name)
	if err != nil {
		return nil, err
	}
	v := chosen.variable
	if err := f.writeValues(w, v); err != nil {
		return nil, err
	}

	info := &Info{Name: v.name, DType: v.dtype(), Shape: v.shape, Several: chosen.several, Notes: chosen.notes}
	if v.complex && (v.class.dtype() == sample.Int64 || v.class.dtype() == sample.Uint64) {
		info.Notes = append(info.Notes, "complex 64-bit integers are read as complex128, which rounds those beyond 2^53")
	}
	rate, note := nearestRate(v, variables)
	info.Rate = rate
	if note != "" {
		info.Notes = append(info.Notes, note)
	}
	return info, nil
}
