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

// unknownSize stands for the size of samples that go on until the input ends.
const unknownSize = math.MaxInt64

// chunkHeaderBytes is the size of the name and the length that start each chunk.
const chunkHeaderBytes = 8

// A wavHeader is what comes before the samples of a WAV.
type wavHeader struct {
	format    wavFormat
	dataStart int64 // the offset of the first sample
	dataBytes int64 // the size of the samples, or unknownSize
	hasDS64   bool  // it has RF64's chunk of 64-bit sizes
}

func (s *source) describeWAV() error {
	h, err := readWAVHeader(bufio.NewReader(io.NewSectionReader(s.file, 0, s.fileSize)))
	if err != nil {
		return err
	}
	s.useWAVFormat(h.format)

	dataBytes := h.dataBytes
	present := s.fileSize - h.dataStart
	extra := present - dataBytes
	switch {
	case dataBytes == unknownSize:
		dataBytes = present
	case extra < 0:
		return fmt.Errorf("the file is cut short: its data chunk declares %d bytes, and %d are present", dataBytes, present)
	case !h.hasDS64 && extra > math.MaxUint32:
		s.note("the file is too long for its header's 32-bit size, and is read to its end")
		dataBytes = present
	case extra > chunkHeaderBytes && !s.chunkFollowsData(h):
		s.note("%d bytes after the %d that its header declares are no chunk, and are not read; if the recorder was cut off, mend the header",
			extra, dataBytes)
	}
	s.start = h.dataStart
	s.setInterleavedAxes(h.format.channels, dataBytes)
	return nil
}

// chunkFollowsData looks both before and after the byte that pads data of an odd size, since not every program writes it.
func (s *source) chunkFollowsData(h wavHeader) bool {
	end := h.dataStart + h.dataBytes
	return s.hasChunkAt(end) || s.hasChunkAt(end+h.dataBytes%2)
}

// chunkName matches the name of a chunk, and also the tags that some programs append to a file.
var chunkName = regexp.MustCompile(`^(\w[\w ]{3}|ID3|TAG)`)

func (s *source) hasChunkAt(offset int64) bool {
	var name [4]byte
	_, err := s.file.ReadAt(name[:], offset)
	return err == nil && chunkName.Match(name[:])
}

// readWAVHeader reads up to the first sample, and no further.
func readWAVHeader(src io.Reader) (wavHeader, error) {
	var h wavHeader
	r := chunkReader{src: src}
	riff, err := r.next(12)
	if err != nil {
		return h, err
	}
	var order binary.ByteOrder
	switch string(riff[:4]) + string(riff[8:]) {
	case "RIFFWAVE", "RF64WAVE", "BW64WAVE":
		order = binary.LittleEndian
	case "RIFXWAVE":
		order = binary.BigEndian
	default:
		return h, fmt.Errorf("not a WAV: it starts with %q, where RIFF, RIFX or RF64 and then WAVE belong; --format names another format", riff)
	}
	riffBytes := int64(order.Uint32(riff[4:]))

	var ds64DataBytes uint64
	for {
		header, err := r.next(chunkHeaderBytes)
		if err != nil {
			return h, err
		}
		name, size := string(header[:4]), int64(order.Uint32(header[4:]))
		if name == "data" {
			h.dataStart, h.dataBytes = r.offset, size
			break
		}
		body, err := r.next(size + size%2) // a chunk is padded to an even size
		if err != nil {
			return h, err
		}
		switch {
		case name == "fmt ":
			h.format, err = parseWAVFormat(body[:min(size, int64(len(body)))], order)
			if err != nil {
				return h, err
			}
		case name == "ds64" && size >= 16:
			h.hasDS64 = true
			ds64DataBytes = order.Uint64(body[8:])
		}
	}

	switch {
	case h.format.channels == 0:
		return h, errors.New("the WAV has no fmt chunk before its data chunk")
	case h.dataBytes == math.MaxUint32 && ds64DataBytes > 0:
		h.dataBytes = int64(min(ds64DataBytes, unknownSize))
	case h.hasPlaceholderSize(riffBytes):
		h.dataBytes = unknownSize
	}
	return h, nil
}

// hasPlaceholderSize reports whether the data's size was written before it was known, as happens
// when a program writes to a pipe. riffBytes is the size that the header gives for the whole file.
func (h wavHeader) hasPlaceholderSize(riffBytes int64) bool {
	if !looksLikePlaceholder(h.dataBytes) {
		return false
	}
	if riffBytes == math.MaxUint32 || (h.dataBytes == 0 && looksLikePlaceholder(riffBytes)) {
		return true
	}
	// A true size may look like a placeholder. It is taken as true if the file's size shows that more chunks follow.
	fileEnd := chunkHeaderBytes + riffBytes
	paddedDataEnd := h.dataStart + h.dataBytes + 1
	return fileEnd <= paddedDataEnd
}

// looksLikePlaceholder reports whether size is one that programs write when they
// cannot seek back: 0, or about the largest signed or unsigned 32-bit number.
func looksLikePlaceholder(size int64) bool {
	const slack = 1 << 16
	nearSignedMax := size >= 1<<31-slack && size <= 1<<31+slack
	nearUnsignedMax := size >= 1<<32-slack
	return size == 0 || nearSignedMax || nearUnsignedMax
}

// A chunkReader reads a WAV's header in order, so that it also works on a pipe.
type chunkReader struct {
	src    io.Reader
	offset int64 // of the next byte
}

// next consumes n bytes. It returns at most the first extensibleFmtBytes of them, since no more of any chunk is needed.
func (r *chunkReader) next(n int64) ([]byte, error) {
	p := make([]byte, min(n, extensibleFmtBytes))
	_, err := io.ReadFull(r.src, p)
	if err == nil {
		_, err = io.CopyN(io.Discard, r.src, n-int64(len(p)))
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the WAV is cut short: it ends before its data chunk")
	}
	r.offset += n
	return p, err
}
