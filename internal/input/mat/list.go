package mat

import (
	"errors"
	"slices"

	"github.com/fftq/fftq/internal/input/strided"
)

const (
	// maxDeflateRatio is the most bytes that one byte can decompress to, with Deflate.
	maxDeflateRatio = 1032
	// maxDepth is the most structs that a listed field can be within.
	maxDepth = 32
	// maxListedBytes allows about 200,000 variables and fields.
	maxListedBytes = 32 << 20
	variableBytes  = 128 // roughly, without the name and the shape
)

// listVariables reads the header of each variable. It does not look into structs.
func (f *file) listVariables() ([]*variable, error) {
	var variables []*variable
	indexes := map[string]int{}
	for offset := int64(headerBytes); offset < f.size; {
		e, err := f.extentAt(offset)
		if err != nil {
			return nil, err
		}
		offset = e.start + e.size
		v, err := f.readTopVariable(e)
		if err != nil {
			return nil, err
		}
		index, repeated := indexes[v.name]
		switch {
		case v.name == "":
			// MATLAB keeps the contents of objects in an array of bytes with no name.
		case repeated:
			variables[index] = v // as when the file is loaded, the last of a name wins
		default:
			indexes[v.name] = len(variables)
			variables = append(variables, v)
		}
	}
	return variables, nil
}

// extentAt returns the extent of the element that begins at an offset in the file.
func (f *file) extentAt(offset int64) (extent, error) {
	if offset+tagBytes > f.size {
		return extent{}, cutShort(f.size, offset+tagBytes)
	}
	var p [tagBytes]byte
	if err := strided.ReadFull(f.r, p[:], offset); err != nil {
		return extent{}, err
	}
	kind := elementType(f.order.Uint32(p[:]))
	size := int64(f.order.Uint32(p[4:]))
	if kind != matrixType && kind != compressedType {
		return extent{}, damaged("an element of type %d stands at byte %d, where a variable belongs", kind, offset)
	}
	if end := offset + tagBytes + size; end > f.size {
		return extent{}, cutShort(f.size, end)
	}
	if kind == compressedType {
		return extent{start: offset + tagBytes, size: size, compressed: true}, nil
	}
	return extent{start: offset, size: tagBytes + size}, nil
}

// readTopVariable reads the header of a variable that is not a field.
func (f *file) readTopVariable(e extent) (*variable, error) {
	s, err := f.open(e)
	if err != nil {
		return nil, err
	}
	end := e.size
	if e.compressed {
		end *= maxDeflateRatio
	}
	v, err := s.readVariable(end)
	if err != nil {
		return nil, err
	}
	v.extent = e
	if v.isRate() {
		if err := s.readRate(v); err != nil {
			return nil, err
		}
		if err := s.verify(); err != nil {
			return nil, err
		}
	}
	return v, f.countListed(v)
}

// listFields lists the fields of a 1×1 struct that is not itself a field, and those of the 1×1 structs
// within it. The fields' headers lie between their values, so this decompresses the whole struct.
func (f *file) listFields(v *variable) error {
	s, err := f.open(v.extent)
	if err != nil {
		return err
	}
	if err := s.skipTo(v.start); err != nil {
		return err
	}
	return f.readFields(s, v, 1)
}

func (f *file) readFields(s *stream, parent *variable, depth int) error {
	if depth > maxDepth {
		return errors.New("the file's structs are nested too deeply; save the array as a variable of its own")
	}
	names, width, err := s.readFieldNames(parent)
	if err != nil {
		return err
	}
	next := s.offset
	for name := range slices.Chunk(names, width) {
		if err := s.skipTo(next); err != nil {
			return err
		}
		field, err := s.readVariable(parent.end)
		if err != nil {
			return err
		}
		next = field.end
		field.name = parent.name + "." + untilNUL(name)
		field.parent = parent
		field.extent = parent.extent
		parent.fields = append(parent.fields, field)
		if err := f.countListed(field); err != nil {
			return err
		}

		switch {
		case field.isScalarStruct():
			err = f.readFields(s, field, depth+1)
		case field.isRate():
			err = s.readRate(field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readFieldNames returns a struct's field names, each padded to width bytes.
func (s *stream) readFieldNames(v *variable) (names []byte, width int, err error) {
	word, err := s.readElement(v.end)
	if err != nil {
		return nil, 0, err
	}
	names, err = s.readElement(v.end)
	if err != nil {
		return nil, 0, err
	}
	if len(names) == 0 {
		return nil, 1, nil
	}
	if len(word) == 4 {
		width = int(s.order.Uint32(word))
	}
	if width <= 0 || len(names)%width != 0 {
		return nil, 0, damaged("the field names of %.64q have %d bytes, and each claims %d", v.name, len(names), width)
	}
	return names, width, nil
}

// countListed keeps a small compressed file from filling the memory with headers.
func (f *file) countListed(v *variable) error {
	f.listedBytes += variableBytes + len(v.name) + 8*len(v.shape)
	if f.listedBytes > maxListedBytes {
		return errors.New("the file has too many variables and fields to list; save the array in a file of its own")
	}
	return nil
}
