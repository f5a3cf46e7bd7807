package recording

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"regexp"
	"slices"
)

// chunkHeaderBytes is the size of the name and the length that start each chunk.
const chunkHeaderBytes = 8

// A chunkReader walks a WAV's chunks in order, so that it also works on a pipe.
type chunkReader struct {
	src    *bufio.Reader
	order  binary.ByteOrder
	offset int64 // of the next byte
}

var chunkName = regexp.MustCompile(`^\w[\w ]{3}`)

// peek returns up to n bytes, and does not consume them.
func (r *chunkReader) peek(n int) []byte {
	p, _ := r.src.Peek(n) // an error shows when the bytes are read
	return p
}

func (r *chunkReader) Read(p []byte) (int, error) {
	n, err := r.src.Read(p)
	r.offset += int64(n)
	return n, err
}

// header consumes the start of a chunk.
func (r *chunkReader) header() (name string, size int64, err error) {
	var p [chunkHeaderBytes]byte
	if _, err := io.ReadFull(r, p[:]); err != nil {
		return "", 0, err
	}
	return string(p[:4]), int64(r.order.Uint32(p[4:])), nil
}

// body consumes a chunk's contents and its padding. It returns only their start, since no more of any chunk is needed.
func (r *chunkReader) body(size int64) ([]byte, error) {
	const maxKept = 8 << 10
	p := make([]byte, min(size, maxKept))
	if _, err := io.ReadFull(r, p); err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, r, size-int64(len(p))); err != nil {
		return nil, err
	}
	r.skipPadding(size)
	return p, nil
}

// skipPadding consumes the byte that follows a chunk of odd size, unless its writer left it out.
func (r *chunkReader) skipPadding(size int64) {
	if size%2 == 0 {
		return
	}
	next := r.peek(5)
	if chunkName.Match(next) {
		isKnown := slices.Contains([]string{"data", "fmt ", "LIST", "auxi", "kiwi"}, string(next[:4]))
		if isKnown || !chunkName.Match(next[1:]) {
			return
		}
	}
	skipped, _ := r.src.Discard(1) // the file may end here
	r.offset += int64(skipped)
}

// appendedTag matches the tags that some programs put after the last chunk.
var appendedTag = regexp.MustCompile(`^(ID3[^ ]|TAG|APETAGEX)`)

// errNoChunk means that what follows the last chunk is neither a chunk nor a tag.
var errNoChunk = errors.New("bytes that are no chunk")

// nextData walks to the contents of the next data chunk, and returns their size. It passes every other
// chunk to visit. At the end of the chunks it returns io.EOF or errNoChunk, and end is where they ended.
func (r *chunkReader) nextData(visit func(name string, body []byte)) (size, end int64, err error) {
	for {
		end = r.offset
		next := r.peek(chunkHeaderBytes)
		switch {
		case len(next) < chunkHeaderBytes:
			_, err := io.Copy(io.Discard, r)
			if err == nil {
				err = io.EOF
			}
			return 0, end, err
		case appendedTag.Match(next):
			return 0, end, io.EOF
		case !chunkName.Match(next) || string(next[:4]) == "RIFF":
			return 0, end, errNoChunk
		}
		name, size, err := r.header()
		if err != nil || name == "data" {
			return size, end, err
		}
		body, err := r.body(size)
		if isEndOfFile(err) {
			return 0, end, errNoChunk // samples can look like a chunk's name
		}
		if err != nil {
			return 0, end, err
		}
		visit(name, body)
	}
}

func isEndOfFile(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
