package recording

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fftq/fftq/internal/input/strided"
)

// This file reads a pipe as it arrives, with no temporary file.

// errNotInterleaved is returned before anything has been read from the pipe.
var errNotInterleaved = errors.New("a pipe's channels must be interleaved, and its length -1: give --shape CHANNELS,-1 --order F")

func (s *source) canFollowPipe() bool { return s.format == "wav" || rawType(s.format) != "" }

// followPipe describes a pipe, with a time axis of length 0. It returns the interleaved samples that the options ask for.
func (s *source) followPipe() (io.Reader, error) {
	follow := s.followRawPipe
	if s.format == "wav" {
		follow = s.followWAVPipe
	}
	samples, err := follow()
	if err != nil {
		return nil, err
	}
	return s.stretchOfPipe(samples)
}

func (s *source) followWAVPipe() (io.Reader, error) {
	h, chunks, err := readWAVHeader(s.openPipe(s.path), s.useRadioChunk)
	if err != nil {
		return nil, err
	}
	s.useWAVFormat(h.format)
	s.setInterleavedAxes(h.format.channels, 0)
	samples := s.newWAVSamples(h, chunks)
	return samples, s.interpret()
}

func (s *source) followRawPipe() (io.Reader, error) {
	o := s.options
	bytesPerStep, err := s.useRawType()
	if err != nil {
		return nil, err
	}
	// A pipe's length is not known, so the -1 in --shape becomes 0.
	shape := []int{0}
	if len(o.Shape) > 0 {
		shape = slices.Clone(o.Shape)
		for i := range shape {
			shape[i] = max(shape[i], 0)
		}
	}
	s.axes = strided.Axes(shape, s.sampleBytes, o.Order == "F")
	if err := s.moveAxis(); err != nil {
		return nil, err
	}
	// One step in time must pass over one sample of every channel.
	timeAxis := s.axes[len(s.axes)-1]
	if timeAxis.Len != 0 || int64(timeAxis.Stride) != bytesPerStep {
		return nil, errNotInterleaved
	}
	if err := s.interpret(); err != nil {
		return nil, err
	}
	samples := s.openPipe(s.path)
	skipped, err := io.CopyN(io.Discard, samples, o.Offset)
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("--offset is %d, and there are only %d bytes", o.Offset, skipped)
	}
	return samples, err
}
