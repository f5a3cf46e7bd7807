package mat

import (
	"bytes"
	"math"
	"strings"

	"github.com/fftq/fftq/internal/sample"
)

const (
	flagsBytes  = 8
	complexFlag = 0x0800
	logicalFlag = 0x0200
	maxAxes     = 64 // as in NumPy
)

// A variable is what the header of a matrix element says. A struct's field is a variable too.
type variable struct {
	name    string // a field's begins with its struct's, as in "s.x"
	class   class
	complex bool
	logical bool
	shape   []int // nil for opaqueClass

	extent     extent
	start, end int64 // the offsets in the extent's stream of what follows the header

	parent *variable   // the struct that this is a field of, or nil
	fields []*variable // nil until they are listed
	rate   float64     // the value, if this is a scalar with the name of a sample rate
}

// count returns the number of elements. It stops at math.MaxInt.
func (v *variable) count() int { return sample.Product(1, v.shape...) }

func (v *variable) isScalarStruct() bool { return v.class == structClass && v.count() == 1 }

// ownName returns the name without that of the struct.
func (v *variable) ownName() string {
	if v.parent == nil {
		return v.name
	}
	return strings.TrimPrefix(v.name, v.parent.name+".")
}

// dtype returns the type in which a numeric variable is written.
func (v *variable) dtype() sample.DType {
	switch {
	case v.complex:
		return v.class.dtype().Precision().Complex()
	case v.logical:
		return sample.Uint8
	}
	return v.class.dtype()
}

// readVariable reads the tag and the header of a matrix element, which must end by the offset end.
func (s *stream) readVariable(end int64) (*variable, error) {
	t, err := s.readTag(end)
	if err != nil {
		return nil, err
	}
	if t.kind != matrixType {
		return nil, damaged("an element of type %d stands where a variable belongs", t.kind)
	}
	v := &variable{end: s.offset + t.size}
	if t.size == 0 {
		// This is how a field that holds [] is saved.
		v.class = doubleClass
		v.shape = []int{0, 0}
		return v, nil
	}
	if err := s.readFlags(v); err != nil {
		return nil, err
	}
	if v.class != opaqueClass {
		if err := s.readShape(v); err != nil {
			return nil, err
		}
	}
	name, err := s.readElement(v.end)
	if err != nil {
		return nil, err
	}
	v.name = untilNUL(name)
	v.start = s.offset
	return v, nil
}

func (s *stream) readFlags(v *variable) error {
	data, err := s.readElement(v.end)
	if err != nil {
		return err
	}
	if len(data) != flagsBytes {
		return damaged("a variable's flags have %d bytes, where %d belong", len(data), flagsBytes)
	}
	flags := s.order.Uint32(data)
	v.class = class(flags & 0xFF)
	v.complex = flags&complexFlag != 0
	v.logical = flags&logicalFlag != 0
	return nil
}

func (s *stream) readShape(v *variable) error {
	data, err := s.readElement(v.end)
	if err != nil {
		return err
	}
	if len(data) == 0 || len(data)%4 != 0 || len(data) > 4*maxAxes {
		return damaged("a variable's shape has %d bytes, where 4 for each of up to %d axes belong", len(data), maxAxes)
	}
	for i := 0; i < len(data); i += 4 {
		length := s.order.Uint32(data[i:])
		if length > math.MaxInt32 {
			return damaged("a variable has an axis of length %d", int32(length))
		}
		v.shape = append(v.shape, int(length))
	}
	if len(v.shape) == 1 {
		v.shape = append(v.shape, 1) // MATLAB writes at least two axes, but other programs may not
	}
	return nil
}

func untilNUL(p []byte) string {
	text, _, _ := bytes.Cut(p, []byte{0})
	return string(text)
}
