package npy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A SideArray is an array that may describe a signal in the same archive, as a rate, an axis or a list
// of names does. The signal can be read without it, so one that is damaged only gives no values.
// Its values are a stream, so call only one of Ends, Numbers and Strings, once.
type SideArray struct {
	Count int64 // of its elements; 0 if its header cannot be read

	header header
	values *bufio.Reader
}

// OpenSideArray reads the header of a .npy file from a stream.
func OpenSideArray(file io.Reader) SideArray {
	const usualHeaderBytes = 4 << 10
	values := bufio.NewReaderSize(file, usualHeaderBytes)
	head, _ := values.Peek(usualHeaderBytes) // the file may be shorter
	text, start, err := readHeader(bytes.NewReader(head), int64(len(head)))
	if err != nil {
		return SideArray{}
	}
	h, err := parseHeader(text)
	if err != nil {
		return SideArray{}
	}
	_, _ = values.Discard(int(start)) // these bytes are in the buffer
	count, _ := countSamples(h.shape)
	return SideArray{Count: count, header: h, values: values}
}

// IsScalar reports whether the array has no axes.
func (a SideArray) IsScalar() bool { return a.Count == 1 && len(a.header.shape) == 0 }

// IsText reports whether the array is of NumPy's str.
func (a SideArray) IsText() bool { return strings.HasPrefix(a.header.descr, "<U") }

// Ends returns the first and the last element. They are NaN unless the array has booleans, floats or integers of the usual sizes.
func (a SideArray) Ends() (first, last float64) {
	f, err := parseFormat(a.header.descr)
	if err != nil || a.Count == 0 {
		return math.NaN(), math.NaN()
	}
	first = a.nextNumber(f)
	if a.Count == 1 {
		return first, first
	}
	_, _ = io.CopyN(io.Discard, a.values, (a.Count-2)*int64(f.size)) // if this fails, so does the next read
	return first, a.nextNumber(f)
}

// Numbers returns the elements of an array of the types that Ends reads. It returns nil for any other array, for a huge one, and for one with a NaN.
func (a SideArray) Numbers() []float64 {
	const maxCount = 1 << 26
	f, err := parseFormat(a.header.descr)
	if err != nil || a.Count > maxCount {
		return nil
	}
	var numbers []float64 // it grows as they are read, since the header may be false
	for range a.Count {
		x := a.nextNumber(f)
		if math.IsNaN(x) {
			return nil
		}
		numbers = append(numbers, x)
	}
	return numbers
}

func (a SideArray) nextNumber(f format) float64 {
	p := make([]byte, f.size, 2*f.size) // converting may double the bytes
	if _, err := io.ReadFull(a.values, p); err != nil {
		return math.NaN()
	}
	p = f.convert(p)
	switch f.name {
	case "float64":
		return math.Float64frombits(binary.LittleEndian.Uint64(p))
	case "float32":
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(p)))
	case "int64":
		return float64(int64(binary.LittleEndian.Uint64(p)))
	case "int32":
		return float64(int32(binary.LittleEndian.Uint32(p)))
	case "uint64":
		return float64(binary.LittleEndian.Uint64(p))
	case "uint32":
		return float64(binary.LittleEndian.Uint32(p))
	case "uint16":
		return float64(binary.LittleEndian.Uint16(p))
	case "bool":
		return float64(p[0])
	}
	return math.NaN()
}

// Strings returns the elements of an array of text. It returns nil for any other array, and for a huge one.
func (a SideArray) Strings() []string {
	const maxCharacters = 1 << 20
	width, err := strconv.Atoi(strings.TrimPrefix(a.header.descr, "<U"))
	if !a.IsText() || err != nil || width < 1 || a.Count > int64(maxCharacters/width) {
		return nil
	}
	characters := make([]rune, int(a.Count)*width)
	if err := binary.Read(a.values, binary.LittleEndian, characters); err != nil {
		return nil
	}
	var texts []string
	for padded := range slices.Chunk(characters, width) {
		texts = append(texts, strings.TrimRight(string(padded), "\x00"))
	}
	return texts
}
