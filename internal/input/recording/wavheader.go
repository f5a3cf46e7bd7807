package recording

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// unknownSize stands for the size of samples that go on until the input ends.
const unknownSize = math.MaxInt64

// A wavHeader is what comes before the samples of a WAV.
type wavHeader struct {
	format    wavFormat
	dataStart int64 // the offset of the first sample
	dataBytes int64 // the size of the first data chunk, or unknownSize
	hasDS64   bool  // it has RF64's chunk of 64-bit sizes
}

// readWAVHeader reads up to the first sample, and returns a reader that goes on from there. It passes the other chunks to visit.
func readWAVHeader(src io.Reader, visit func(name string, body []byte)) (wavHeader, *chunkReader, error) {
	r := &chunkReader{src: bufio.NewReader(src)}
	h, err := r.wavHeader(visit)
	if isEndOfFile(err) {
		err = errors.New("the WAV is cut short: it ends before its data chunk")
	}
	return h, r, err
}

func (r *chunkReader) wavHeader(visit func(name string, body []byte)) (h wavHeader, err error) {
	riff, err := r.body(12)
	if err != nil {
		return h, err
	}
	switch string(riff[:4]) + string(riff[8:]) {
	case "RIFFWAVE", "RF64WAVE", "BW64WAVE":
		r.order = binary.LittleEndian
	case "RIFXWAVE":
		r.order = binary.BigEndian
	default:
		return h, fmt.Errorf("not a WAV: it starts with %q, where RIFF, RIFX or RF64 and then WAVE belong; "+
			"--format names another format, and if it is other audio such as MP3, %s", riff, convertAudio)
	}
	riffBytes := int64(r.order.Uint32(riff[4:]))

	var ds64DataBytes uint64
	for {
		name, size, err := r.header()
		if err != nil {
			return h, err
		}
		if name == "data" {
			h.dataStart, h.dataBytes = r.offset, size
			break
		}
		body, err := r.body(size)
		if err != nil {
			return h, err
		}
		switch {
		case name == "fmt ":
			h.format, err = parseWAVFormat(body, r.order)
			if err != nil {
				return h, err
			}
		case name == "ds64" && size >= 16:
			h.hasDS64 = true
			ds64DataBytes = r.order.Uint64(body[8:])
		default:
			visit(name, body)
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
