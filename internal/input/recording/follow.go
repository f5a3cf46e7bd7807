package recording

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fftq/fftq/internal/input/strided"
)

// This file reads a pipe as it arrives, with no temporary file.

// CanFollow reports whether name is a pipe that OpenLive can read as it arrives. It reads nothing.
func CanFollow(name string, o Options) bool {
	s := &source{options: o}
	return s.identify(name) == nil && s.canFollow()
}

func (s *source) canFollow() bool {
	pipe, _ := isPipe(s.path)
	trial := &source{options: s.options, format: s.format}
	return pipe && (s.format == "wav" || rawType(s.format) != "" && trial.describeRawPipe() == nil)
}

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
	if err := s.describeRawPipe(); err != nil {
		return nil, err
	}
	if err := s.interpret(); err != nil {
		return nil, err
	}
	samples := s.openPipe(s.path)
	skipped, err := io.CopyN(io.Discard, samples, s.options.Offset)
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("--offset is %d, and there are only %d bytes", s.options.Offset, skipped)
	}
	return samples, err
}

// describeRawPipe sets the type and the axes from the options alone.
func (s *source) describeRawPipe() error {
	o := s.options
	bytesPerStep, err := s.useRawType()
	if err != nil {
		return err
	}
	// A pipe's length is not known, so the -1 in --shape becomes 0.
	shape := []int{1, 0}
	if len(o.Shape) > 0 {
		shape = slices.Clone(o.Shape)
		for i := range shape {
			shape[i] = max(shape[i], 0)
		}
	}
	s.axes = strided.Axes(shape, s.sampleBytes, o.Order == "F")
	if err := s.moveAxis(); err != nil {
		return err
	}
	// One step in time must pass over one sample of every channel.
	timeAxis := s.axes[len(s.axes)-1]
	if timeAxis.Len != 0 || int64(timeAxis.Stride) != bytesPerStep {
		return errors.New("a pipe's channels must be interleaved, and its length -1: give --shape CHANNELS,-1 --order F")
	}
	return nil
}
