package mat

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"slices"
)

// The codes that only the tests need by name.
const (
	int8Type   elementType = 1
	uint8Type  elementType = 2
	int16Type  elementType = 3
	int32Type  elementType = 5
	uint32Type elementType = 6
	doubleType elementType = 9

	singleClass class = 7
	int8Class   class = 8
	uint8Class  class = 9
	int16Class  class = 10
	int32Class  class = 12
	int64Class  class = 14
)

// A builder makes the files that SciPy cannot write.
type builder struct{ order binary.ByteOrder }

func pack(order binary.ByteOrder, values any) []byte {
	data, err := binary.Append(nil, order, values)
	if err != nil {
		panic(err)
	}
	return data
}

func (b builder) file(variables ...[]byte) []byte {
	header := fmt.Appendf(nil, "%-124s", "MATLAB 5.0 MAT-file")
	header = append(header, pack(b.order, []uint16{version5, 'M'<<8 | 'I'})...)
	return append(header, slices.Concat(variables...)...)
}

func (b builder) tag(kind elementType, size int) []byte {
	return pack(b.order, []uint32{uint32(kind), uint32(size)})
}

// element uses the small format where it can, as MATLAB does.
func (b builder) element(kind elementType, values any) []byte {
	data := pack(b.order, values)
	start := b.tag(kind, len(data))
	if len(data) > 0 && len(data) <= 4 {
		start = pack(b.order, uint32(len(data))<<16|uint32(kind))
	}
	element := slices.Concat(start, data)
	return append(element, make([]byte, -len(element)&7)...)
}

func (b builder) matrix(name string, c class, flags uint32, shape []int32, contents ...[]byte) []byte {
	parts := [][]byte{b.element(uint32Type, []uint32{flags | uint32(c), 0})}
	if c != opaqueClass {
		parts = append(parts, b.element(int32Type, shape))
	}
	parts = append(parts, b.element(int8Type, []byte(name)))
	return b.element(matrixType, slices.Concat(append(parts, contents...)...))
}

// row returns a row vector of doubles.
func (b builder) row(name string, values ...float64) []byte {
	return b.matrix(name, doubleClass, 0, []int32{1, int32(len(values))}, b.element(doubleType, values))
}

// oneField returns a 1×1 struct whose only field is named x.
func (b builder) oneField(name string, field []byte) []byte {
	width := b.element(int32Type, int32(2))
	return b.matrix(name, structClass, 0, []int32{1, 1}, width, b.element(int8Type, []byte("x\x00")), field)
}

func (b builder) compress(matrix []byte) []byte {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(matrix) // a Buffer does not fail
	w.Close()
	return slices.Concat(b.tag(compressedType, out.Len()), out.Bytes())
}

// changed returns a copy of p with some bits of one byte flipped. A negative offset counts from the end.
func changed(p []byte, offset int, bits byte) []byte {
	p = slices.Clone(p)
	p[(offset+len(p))%len(p)] ^= bits
	return p
}
