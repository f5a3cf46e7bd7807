package strided

import (
	"encoding/binary"
	"io"
	"math/bits"
	"slices"
)

// chunkSamples is how many samples are converted at a time, few enough to stay in the processor's cache.
const chunkSamples = 16 << 10

// A Conversion rewrites whole samples in place, and returns them. p has a
// capacity for the result, which is at most twice its length.
type Conversion func(p []byte) []byte

// Reader converts the count size-byte samples of r. A nil Conversion returns r.
func (c Conversion) Reader(r io.Reader, count, size int) io.Reader {
	if c == nil {
		return r
	}
	return &converter{src: r, convert: c, left: count * size, chunk: make([]byte, 2*size*min(count, chunkSamples))}
}

type converter struct {
	src            io.Reader
	convert        Conversion
	left           int // bytes of src
	chunk, pending []byte
	err            error
}

func (c *converter) Read(p []byte) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	if len(c.pending) == 0 {
		if c.left == 0 {
			return 0, io.EOF
		}
		stored := c.chunk[:min(len(c.chunk)/2, c.left)]
		if _, c.err = io.ReadFull(c.src, stored); c.err != nil {
			return 0, c.err
		}
		c.left -= len(stored)
		c.pending = c.convert(stored)
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

// Swap reverses the bytes of each number in p, which are width bytes long.
func Swap(p []byte, width int) []byte {
	le := binary.LittleEndian
	switch q := p; width {
	case 2:
		for ; len(q) >= 2; q = q[2:] {
			le.PutUint16(q, bits.ReverseBytes16(le.Uint16(q)))
		}
	case 4:
		for ; len(q) >= 4; q = q[4:] {
			le.PutUint32(q, bits.ReverseBytes32(le.Uint32(q)))
		}
	case 8:
		for ; len(q) >= 8; q = q[8:] {
			le.PutUint64(q, bits.ReverseBytes64(le.Uint64(q)))
		}
	default:
		for ; len(q) >= width; q = q[width:] {
			slices.Reverse(q[:width])
		}
	}
	return p
}
