package mat

import "github.com/fftq/fftq/internal/sample"

const (
	tagBytes = 8
	// A small element fits in 8 bytes: 2 for the type, 2 for the size, and up to 4 of data.
	smallTagBytes = 4
	// maxElementBytes limits the elements that are read into memory. The largest is a struct's list of field names.
	maxElementBytes = 4 << 20
)

// An elementType says how an element's data is stored.
type elementType uint32

// The types that do not hold numbers.
const (
	matrixType     elementType = 14
	compressedType elementType = 15
)

// dtype returns the type of an element's numbers, or "" if it holds something else.
func (t elementType) dtype() sample.DType {
	dtypes := [...]sample.DType{
		1: sample.Int8, 2: sample.Uint8,
		3: sample.Int16, 4: sample.Uint16,
		5: sample.Int32, 6: sample.Uint32,
		7: sample.Float32, 9: sample.Float64,
		12: sample.Int64, 13: sample.Uint64,
	}
	if t >= elementType(len(dtypes)) {
		return ""
	}
	return dtypes[t]
}

// A tag is the start of an element.
type tag struct {
	kind elementType
	size int64 // of the data
	next int64 // the offset of the next element, after any padding
}

// readTag reads a tag, and leaves the stream at the element's data. That data must end by the offset end.
func (s *stream) readTag(end int64) (tag, error) {
	start := s.offset
	first, err := s.readWord()
	if err != nil {
		return tag{}, err
	}
	t := tag{kind: elementType(first & 0xFFFF), size: int64(first >> 16), next: start + tagBytes}
	if t.size > tagBytes-smallTagBytes {
		return tag{}, damaged("a small element claims %d bytes, and has room for 4", t.size)
	}
	// Only a small element has a size in its first word.
	if t.size == 0 {
		size, err := s.readWord()
		if err != nil {
			return tag{}, err
		}
		t.size = int64(size)
		t.next += (t.size + 7) / 8 * 8
	}
	if s.offset+t.size > end {
		return tag{}, damaged("an element claims %d bytes, and has room for %d", t.size, max(0, end-s.offset))
	}
	return t, nil
}

func (s *stream) readWord() (uint32, error) {
	var word [4]byte
	err := s.fill(word[:])
	return s.order.Uint32(word[:]), err
}

// readElement returns the data of an element that describes a variable, and moves to the next element.
func (s *stream) readElement(end int64) ([]byte, error) {
	t, err := s.readTag(end)
	if err != nil {
		return nil, err
	}
	if t.size > maxElementBytes {
		return nil, damaged("a variable's header claims %d bytes, and at most %d are read", t.size, maxElementBytes)
	}
	data := make([]byte, t.size)
	if err := s.fill(data); err != nil {
		return nil, err
	}
	return data, s.skipTo(min(t.next, end))
}
