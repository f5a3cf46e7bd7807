package recording

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

// Live reads a recording one interval of time after another, with all its channels in each.
type Live struct {
	Array        schema.Array // Shape is [channels]
	Rate, Center float64
	Channels     []string
	IQ           bool
	FirstSample  int // as in Recording

	source      *source
	pipe        io.Reader    // nil for a regular file
	interleaved bytes.Buffer // one interval, as it came from the pipe
}

// OpenLive opens a regular file of any format. It also opens standard input ("-") or a named
// pipe, if that holds raw samples or a WAV, and reads it as it arrives. ctx must last until Close.
func OpenLive(ctx context.Context, name string, o Options) (*Live, error) {
	s := &source{ctx: ctx, options: o}
	l := &Live{source: s}
	if err := l.open(name); err != nil {
		s.close()
		return nil, err
	}
	r := s.recording
	l.Array = r.Array
	l.Array.Shape = []int{strided.Count(s.axes[:len(s.axes)-1])}
	l.Rate, l.Center = r.Rate, r.Center
	l.Channels = r.Channels
	l.IQ = r.IQ
	l.FirstSample = r.FirstSample
	return l, nil
}

func (l *Live) open(name string) error {
	s := l.source
	if err := s.identify(name); err != nil {
		return err
	}
	if s.options.Length != 0 {
		return errors.New("--length does not go with --every, which cuts the recording itself")
	}
	if pipe, _ := isPipe(s.path); !pipe { // if the file is missing, describe reports that
		if err := s.describeStretch(); err != nil {
			return err
		}
		return s.decompressToTempFile()
	}
	if s.format != "wav" && rawType(s.format) == "" {
		return fmt.Errorf("%s cannot be read as it arrives; --every takes a pipe of --format wav, or a raw one: %s", s.format, rawFormats)
	}
	var err error
	l.pipe, err = s.followPipe()
	return err
}

// Next waits for the given number of samples of each channel, and returns them in a new slice,
// packed as [channels, got]. At the end of the input, got is less than samples and err is io.EOF.
func (l *Live) Next(samples int) (data []byte, got int, err error) {
	s := l.source
	channels := l.Array.Shape[0]
	maxSamples := math.MaxInt / (2 * s.sampleBytes) / max(channels, 1) // converting may double the bytes
	if samples < 1 || samples > maxSamples {
		return nil, 0, fmt.Errorf("cannot read %d samples of %d channels at a time", samples, channels)
	}
	if err := s.ctx.Err(); err != nil {
		return nil, 0, err
	}
	if l.pipe == nil {
		data, got, err = l.nextFromFile(samples)
	} else {
		data, got, err = l.nextFromPipe(samples)
	}
	if err != nil {
		return nil, 0, err
	}
	if s.convert != nil {
		data = s.convert(data)
	}
	if got < samples {
		return data, got, io.EOF
	}
	return data, got, nil
}

// nextFromFile reads an interval, and then shortens the source to what follows it.
func (l *Live) nextFromFile(samples int) (data []byte, got int, err error) {
	s := l.source
	timeAxis := &s.axes[len(s.axes)-1]
	got = min(timeAxis.Len, samples)
	data, axes := l.newInterval(got)
	if _, err := io.ReadFull(strided.NewReader(s.ctx, s.file, s.start, axes, s.sampleBytes), data); err != nil {
		return nil, 0, err
	}
	if err := s.checkUnchanged(); err != nil {
		return nil, 0, err
	}
	s.start += int64(got * timeAxis.Stride)
	timeAxis.Len -= got
	return data, got, nil
}

func (l *Live) nextFromPipe(samples int) (data []byte, got int, err error) {
	s := l.source
	bytesPerStep := s.axes[len(s.axes)-1].Stride
	// The buffer grows only as bytes arrive, so a false header cannot cause a huge allocation.
	l.interleaved.Reset()
	if _, err := l.interleaved.ReadFrom(io.LimitReader(l.pipe, int64(samples*bytesPerStep))); err != nil {
		return nil, 0, err
	}
	got = l.interleaved.Len() / bytesPerStep
	if extra := l.interleaved.Len() % bytesPerStep; extra > 0 {
		s.note("the data ends within a sample; its last %d bytes are left out", extra)
	}
	data, axes := l.newInterval(got)
	strided.Copy(data, l.interleaved.Bytes(), axes, s.sampleBytes)
	return data, got, nil
}

// newInterval returns a buffer for an interval of that many samples, and the axes that the interval
// has in the input. The buffer has the capacity for the samples to be converted in place.
func (l *Live) newInterval(samples int) ([]byte, []strided.Axis) {
	s := l.source
	axes := slices.Clone(s.axes)
	axes[len(axes)-1].Len = samples
	count := strided.Count(axes)
	return make([]byte, count*s.sampleBytes, count*l.Array.DType.Size()), axes
}

// IsPipe reports whether the samples come from a pipe, and not from a regular file.
func (l *Live) IsPipe() bool { return l.pipe != nil }

// TakeNotes returns the notes for the user that have come up since it was last called.
func (l *Live) TakeNotes() []string {
	notes := l.source.recording.Notes
	l.source.recording.Notes = nil
	return notes
}

// Close closes the input.
func (l *Live) Close() error { return l.source.close() }
