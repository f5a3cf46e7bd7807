package strided

import (
	"encoding/binary"
	"io"
	"math/bits"
	"slices"
)

// chunkSamples is how many samples are converted at a time, few enough to stay in the processor's cache.
const chunkSamples = 16 << 10

// A Conversion rewrites whole samples in place, and returns the result. The result
// may be up to twice as long as p, and p must have the capacity for it.
type Conversion func(p []byte) []byte

// Reader returns a reader that converts the samples of r. There are count of them,
// each of size bytes. If c is nil, it returns r.
func (c Conversion) Reader(r io.Reader, count, size int) io.Reader {
	if c == nil {
		return r
	}
	chunkBytes := size * min(count, chunkSamples)
	return &converter{src: r, convert: c, remaining: count * size, buffer: make([]byte, 2*chunkBytes)}
}

type converter struct {
	src       io.Reader
	convert   Conversion
	remaining int    // bytes still to read from src
	buffer    []byte // twice as long as a chunk, so that the chunk can grow
	unread    []byte // converted, but not yet returned
	err       error
}

func (c *converter) Read(p []byte) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	if len(c.unread) == 0 {
		if c.remaining == 0 {
			return 0, io.EOF
		}
		chunk := c.buffer[:min(len(c.buffer)/2, c.remaining)]
		if _, err := io.ReadFull(c.src, chunk); err != nil {
			c.err = err
			return 0, err
		}
		c.remaining -= len(chunk)
		c.unread = c.convert(chunk)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// Swap changes the byte order of the numbers in p, and returns p. Each number has width bytes.
func Swap(p []byte, width int) []byte {
	le := binary.LittleEndian
	rest := p
	switch width {
	case 2:
		for ; len(rest) >= 2; rest = rest[2:] {
			le.PutUint16(rest, bits.ReverseBytes16(le.Uint16(rest)))
		}
	case 4:
		for ; len(rest) >= 4; rest = rest[4:] {
			le.PutUint32(rest, bits.ReverseBytes32(le.Uint32(rest)))
		}
	case 8:
		for ; len(rest) >= 8; rest = rest[8:] {
			le.PutUint64(rest, bits.ReverseBytes64(le.Uint64(rest)))
		}
	default:
		for ; len(rest) >= width; rest = rest[width:] {
			slices.Reverse(rest[:width])
		}
	}
	return p
}
