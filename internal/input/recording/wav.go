package recording

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
)

func (s *source) describeWAV() error {
	h, chunks, err := readWAVHeader(io.NewSectionReader(s.file, 0, s.fileSize), s.useRadioChunk)
	if err != nil {
		return err
	}
	s.useWAVFormat(h.format)

	dataBytes, hasMore, err := s.firstDataChunk(h, chunks.order)
	if err != nil {
		return err
	}
	s.start = h.dataStart
	if hasMore {
		if err := s.copyToTempFile(s.newWAVSamples(h, chunks)); err != nil {
			return err
		}
		dataBytes = s.fileSize
	}
	s.setInterleavedAxes(h.format.channels, dataBytes)
	return nil
}

// firstDataChunk returns how many bytes of samples the first data chunk really has, and whether another follows it.
func (s *source) firstDataChunk(h wavHeader, order binary.ByteOrder) (dataBytes int64, hasMore bool, err error) {
	metadataBytes, err := s.trailingMetadataBytes(h.dataStart, order)
	if err != nil {
		return 0, false, err
	}
	present := s.fileSize - h.dataStart - metadataBytes
	switch {
	case h.dataBytes == unknownSize:
		return present, false, nil
	case h.dataBytes > present:
		return present, false, s.acceptShortData(h, h.dataBytes, present)
	}

	dataEnd := h.dataStart + h.dataBytes
	rest := &chunkReader{src: bufio.NewReader(io.NewSectionReader(s.file, dataEnd, s.fileSize-dataEnd)), order: order, offset: dataEnd}
	rest.skipPadding(h.dataBytes)
	firstChunk := rest.offset
	startsAnotherWAV := string(rest.peek(4)) == "RIFF"
	_, chunksEnd, err := rest.nextData(s.useRadioChunk)
	switch {
	case err == nil:
		return h.dataBytes, true, nil
	case errors.Is(err, io.EOF):
		return h.dataBytes, false, nil
	case !errors.Is(err, errNoChunk):
		return 0, false, err
	case startsAnotherWAV || chunksEnd > firstChunk:
		s.noteUnreadTail(s.fileSize - chunksEnd)
	case !h.hasDS64 && present-h.dataBytes > math.MaxUint32:
		s.note("the file is too long for its header's 32-bit size, and is read to its end")
		return present, false, nil
	case s.options.IgnoreLength:
		return present, false, nil
	default:
		s.note("%d bytes after the %d that its header declares are no chunk, and are not read; if the recorder was cut off, --ignore-length reads them too",
			present-h.dataBytes, h.dataBytes)
	}
	return h.dataBytes, false, nil
}

func (s *source) noteUnreadTail(bytes int64) {
	s.note("its last %d bytes are not chunks of this WAV, and are not read", bytes)
}

// acceptShortData returns an error unless a data chunk that lacks some bytes is to be read anyway.
func (s *source) acceptShortData(h wavHeader, declared, present int64) error {
	// Some programs count the header in with the samples.
	const usualHeaderBytes = 64
	missing := declared - present
	isSlightlyShort := missing <= max(usualHeaderBytes, min(h.dataStart, 1<<10)) && missing < present
	if !isSlightlyShort && !s.options.IgnoreLength {
		return fmt.Errorf("the file is cut short: its data chunk declares %d bytes, and %d are present; --ignore-length reads those", declared, present)
	}
	s.note("its data chunk declares %d bytes; reading the %d that are present", declared, present)
	return nil
}

// wavSamples reads the contents of all the data chunks, one after another.
type wavSamples struct {
	source *source
	header wavHeader
	chunks *chunkReader

	declared, read int64 // of the current chunk
	ended          bool
}

// newWAVSamples returns a reader that goes on where readWAVHeader has stopped.
func (s *source) newWAVSamples(h wavHeader, chunks *chunkReader) io.Reader {
	return &wavSamples{source: s, header: h, chunks: chunks, declared: h.dataBytes}
}

func (w *wavSamples) Read(p []byte) (int, error) {
	for w.read == w.declared && !w.ended {
		if err := w.nextChunk(); err != nil {
			return 0, err
		}
	}
	if w.ended {
		return 0, io.EOF
	}
	n, err := w.chunks.Read(p[:min(int64(len(p)), w.declared-w.read)])
	w.read += int64(n)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	w.ended = true
	if w.source.file == nil { // a live input ends when its recorder is stopped
		return n, nil
	}
	return n, w.source.acceptShortData(w.header, w.declared, w.read)
}

func (w *wavSamples) nextChunk() error {
	s := w.source
	w.chunks.skipPadding(w.declared)
	size, end, err := w.chunks.nextData(s.useRadioChunk)
	w.declared, w.read = size, 0
	w.ended = err != nil
	switch {
	case errors.Is(err, io.EOF):
	case !errors.Is(err, errNoChunk):
		return err
	case s.file != nil:
		s.noteUnreadTail(s.fileSize - end)
	case s.options.IgnoreLength:
		w.declared, w.ended = unknownSize, false
	default:
		s.note("more follows the samples that its header declares, and is not read; --ignore-length reads on")
	}
	return nil
}

// xmlCenter finds the centre frequency in the auxi chunk of SDR Console.
var xmlCenter = regexp.MustCompile(`RadioCenterFreq="([\d.]+)"`)

// useRadioChunk takes note of the chunks that radio programs put in an I/Q recording.
func (s *source) useRadioChunk(name string, body []byte) {
	if name != "auxi" && name != "kiwi" {
		return
	}
	s.radioChunk = name
	// Most programs write two times of 16 bytes each, and then the centre frequency. SDR Console writes XML, often as UTF-16.
	const centerOffset = 32
	text := bytes.ReplaceAll(body, []byte{0}, nil)
	switch {
	case name == "kiwi":
	case bytes.Contains(text, []byte("<?xml")) || xmlCenter.Match(text):
		if match := xmlCenter.FindSubmatch(text); match != nil {
			s.iqCenter = positiveHertz(string(match[1]))
		}
	case len(body) >= centerOffset+4:
		s.iqCenter = float64(binary.LittleEndian.Uint32(body[centerOffset:]))
	}
}
