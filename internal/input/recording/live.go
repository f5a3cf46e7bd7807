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

// Live gives a recording one stretch of time after another, with all its channels.
type Live struct {
	Array        schema.Array // Shape is [channels]
	Rate, Center float64
	Channels     []string
	IQ           bool

	source *source
	pipe   io.Reader // nil for a regular file
	frames bytes.Buffer
}

// OpenLive opens a regular file of any format, or raw samples or a WAV from
// "-" or a named pipe, which it reads as they arrive. ctx must last until Close.
func OpenLive(ctx context.Context, name string, o Options) (*Live, error) {
	s := &source{ctx: ctx, options: o}
	l := &Live{source: s}
	if err := l.open(name); err != nil {
		s.close()
		return nil, err
	}
	l.Array, l.Rate, l.Center, l.Channels, l.IQ = s.Array, s.Rate, s.Center, s.Channels, s.IQ
	l.Array.Shape = []int{strided.Count(s.axes[:len(s.axes)-1])}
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
	// A file that is not there is describe's to report.
	switch pipe, _ := isPipe(s.path); {
	case !pipe:
		if err := s.describe(); err != nil {
			return err
		}
		return s.inflate()
	case s.format == "wav":
		return l.openWAV()
	case rawType(s.format) != "":
		return l.openRaw()
	}
	return fmt.Errorf("%s cannot be read as it arrives; --every takes a pipe of --format wav, %s", s.format, rawFormats)
}

func (l *Live) openWAV() error {
	s := l.source
	pipe := s.openPipe(s.path)
	h, err := readWAVHeader(pipe)
	if err != nil {
		return err
	}
	h.apply(s)
	s.interleave(h.channels, 0)
	l.pipe = io.LimitReader(pipe, h.bytes)
	return nil
}

func (l *Live) openRaw() error {
	s, o := l.source, l.source.options
	frame, err := s.useRawType()
	if err != nil {
		return err
	}
	shape := []int{0}
	if len(o.Shape) > 0 {
		shape = slices.Clone(o.Shape)
		for i := range shape {
			shape[i] = max(shape[i], 0)
		}
	}
	s.axes = strided.Axes(shape, s.size, o.Order == "F")
	if err := s.moveAxis(); err != nil {
		return err
	}
	if time := s.axes[len(s.axes)-1]; time.Len != 0 || int64(time.Stride) != frame {
		return errors.New("a pipe's channels must be interleaved, and its length -1: give --shape CHANNELS,-1 --order F")
	}
	l.pipe = s.openPipe(s.path)
	if n, err := io.CopyN(io.Discard, l.pipe, o.Offset); errors.Is(err, io.EOF) {
		return fmt.Errorf("--offset is %d, and there are only %d bytes", o.Offset, n)
	} else if err != nil {
		return err
	}
	return nil
}

// Next waits for so many samples of each channel, and returns them packed as
// [channels, got] in a new slice. At the end got is less, and err is io.EOF.
func (l *Live) Next(samples int) (data []byte, got int, err error) {
	s, channels := l.source, l.Array.Shape[0]
	if samples < 1 || samples > math.MaxInt/(2*s.size)/max(channels, 1) {
		return nil, 0, fmt.Errorf("cannot read %d samples of %d channels at a time", samples, channels)
	}
	if err := s.ctx.Err(); err != nil {
		return nil, 0, err
	}
	axes := slices.Clone(s.axes)
	time := &axes[len(axes)-1]
	if l.pipe == nil {
		time.Len = min(time.Len, samples)
	} else {
		// The buffer grows with what arrives, not with what a header claims.
		l.frames.Reset()
		if _, err := l.frames.ReadFrom(io.LimitReader(l.pipe, int64(samples*time.Stride))); err != nil {
			return nil, 0, err
		}
		time.Len = l.frames.Len() / time.Stride
	}

	got = time.Len
	data = make([]byte, got*channels*s.size, got*channels*s.Array.DType.Size())
	if l.pipe == nil {
		if _, err := io.ReadFull(strided.NewReader(s.ctx, s.file, s.start, axes, s.size), data); err != nil {
			return nil, 0, err
		}
		s.start += int64(got * time.Stride)
		s.axes[len(axes)-1].Len -= got
	} else {
		strided.Copy(data, l.frames.Bytes(), axes, s.size)
	}
	if s.convert != nil {
		data = s.convert(data)
	}
	if got < samples {
		err = io.EOF
	}
	return data, got, err
}

// Close closes the input.
func (l *Live) Close() error { return l.source.close() }
