package recording

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
)

// toTheEnd is the size of samples that go on until the input ends.
const toTheEnd = math.MaxInt64

// A wavHeader is what comes before the samples of a WAV.
type wavHeader struct {
	wavFormat
	start, bytes int64 // of the samples
	wide         bool  // its sizes have 64 bits
}

func (s *source) describeWAV() error {
	h, err := readWAVHeader(bufio.NewReader(io.NewSectionReader(s.file, 0, s.fileSize)))
	if err != nil {
		return err
	}
	h.apply(s)
	switch have := s.fileSize - h.start; {
	case h.bytes == toTheEnd:
		h.bytes = have
	case h.bytes > have:
		return fmt.Errorf("the file is cut short: its data chunk declares %d bytes, and %d are present", h.bytes, have)
	case !h.wide && have-h.bytes > math.MaxUint32:
		s.note("the file is too long for its header's 32-bit size, and is read to its end")
		h.bytes = have
	case have-h.bytes > 8 && !s.chunkAt(h.start+h.bytes) && !s.chunkAt(h.start+h.bytes+h.bytes%2):
		s.note("%d bytes after the %d that its header declares are no chunk, and are not read; if the recorder was cut off, mend the header",
			have-h.bytes, h.bytes)
	}
	s.start = h.start
	s.interleave(h.channels, h.bytes)
	return nil
}

// chunkAt reports whether a chunk's name, or a tag that some programs append, stands at an offset.
func (s *source) chunkAt(offset int64) bool {
	var name [4]byte
	_, err := s.file.ReadAt(name[:], offset)
	return err == nil && chunkName.Match(name[:])
}

var chunkName = regexp.MustCompile(`^(\w[\w ]{3}|ID3|TAG)`)

// readWAVHeader reads up to the first sample, and no further.
func readWAVHeader(r io.Reader) (wavHeader, error) {
	var h wavHeader
	// next returns the start of the next n bytes, which is all that matters of any chunk.
	next := func(n int64) ([]byte, error) {
		p := make([]byte, min(n, extensibleBytes))
		_, err := io.ReadFull(r, p)
		if err == nil {
			_, err = io.CopyN(io.Discard, r, n-int64(len(p)))
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, errors.New("the WAV is cut short: it ends before its data chunk")
		}
		h.start += n
		return p, err
	}

	p, err := next(12)
	if err != nil {
		return h, err
	}
	var order binary.ByteOrder = binary.LittleEndian
	switch string(p[:4]) + string(p[8:]) {
	case "RIFFWAVE", "RF64WAVE", "BW64WAVE":
	case "RIFXWAVE":
		order = binary.BigEndian
	default:
		return h, fmt.Errorf("not a WAV: it starts with %q, where RIFF, RIFX or RF64 and then WAVE belong; --format names another format", p)
	}
	riffBytes := int64(order.Uint32(p[4:]))

	var wideBytes uint64
	for {
		if p, err = next(8); err != nil {
			return h, err
		}
		id, size := string(p[:4]), int64(order.Uint32(p[4:]))
		if id == "data" {
			h.bytes = size
			break
		}
		if p, err = next(size + size%2); err != nil {
			return h, err
		}
		switch {
		case id == "fmt ":
			if h.wavFormat, err = parseWAVFormat(p[:min(size, int64(len(p)))], order); err != nil {
				return h, err
			}
		case id == "ds64" && size >= 16:
			h.wide, wideBytes = true, order.Uint64(p[8:])
		}
	}

	switch {
	case h.channels == 0:
		return h, errors.New("the WAV has no fmt chunk before its data chunk")
	case h.wide && h.bytes == math.MaxUint32 && wideBytes > 0:
		h.bytes = int64(min(wideBytes, toTheEnd))
	case isPlaceholder(h.bytes):
		// A size that only looks like one is told by the chunks that follow it.
		followed := 8+riffBytes > h.start+h.bytes+1
		if !followed || riffBytes == math.MaxUint32 || h.bytes == 0 && isPlaceholder(riffBytes) {
			h.bytes = toTheEnd
		}
	}
	return h, nil
}

// isPlaceholder reports whether size is one that programs write when they
// cannot seek back: 0, or about the largest signed or unsigned 32-bit number.
func isPlaceholder(size int64) bool {
	const slack = 1 << 16
	return size == 0 || size >= 1<<31-slack && size <= 1<<31+slack || size >= 1<<32-slack
}
