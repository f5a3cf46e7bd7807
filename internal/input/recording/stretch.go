package recording

import (
	"errors"
	"fmt"
	"io"
	"math"
)

// This file applies --start and --duration.

// A Time is a number of seconds, or of samples. At most one of the two is set.
type Time struct {
	Seconds float64
	Samples int
}

// endless is more samples than any recording has.
const endless = math.MaxInt / 2

// samplesAt rounds a time to whole samples.
func (t Time) samplesAt(rate float64, flag string) (int, error) {
	switch {
	case t.Seconds == 0:
		return min(t.Samples, endless), nil
	case rate == 0:
		return 0, fmt.Errorf("%s is a time, which needs the sample rate; give --fs, or a count of samples", flag)
	}
	return int(min(math.Round(t.Seconds*rate), endless)), nil
}

// A stretch is some consecutive samples of each channel.
type stretch struct{ first, count int }

func (o *Options) choosesStretch() bool { return o.Start != Time{} || o.Duration != Time{} }

// stretchAt returns the samples that the options ask for. Without a Duration, their count is endless.
func (o *Options) stretchAt(rate float64) (stretch, error) {
	first, err := o.Start.samplesAt(rate, "--start")
	if err != nil || o.Duration == (Time{}) {
		return stretch{first, endless}, err
	}
	count, err := o.Duration.samplesAt(rate, "--duration")
	if err == nil && count == 0 {
		err = fmt.Errorf("--duration is %g s, which is less than one sample at %.12g Hz", o.Duration.Seconds, rate)
	}
	return stretch{first, count}, err
}

// describeStretch is describe, for only those samples that the options ask for.
func (s *source) describeStretch() error {
	if !s.options.choosesStretch() {
		return s.describe()
	}
	if s.canFollow() {
		return s.copyStretchOfPipe()
	}
	if err := s.describe(); err != nil {
		return err
	}
	return s.narrowToStretch()
}

// narrowToStretch shortens the time axis of a file, so that nothing outside the stretch is read.
func (s *source) narrowToStretch() error {
	wanted, err := s.options.stretchAt(s.recording.Rate)
	if err != nil {
		return err
	}
	timeAxis := &s.axes[len(s.axes)-1]
	if wanted.first >= timeAxis.Len {
		return s.startIsTooLate(wanted, timeAxis.Len)
	}
	if err := s.decompressToTempFile(); err != nil {
		return err
	}
	s.recording.FirstSample = wanted.first
	s.start += int64(wanted.first * timeAxis.Stride)
	timeAxis.Len = min(timeAxis.Len-wanted.first, wanted.count)
	s.noteShortStretch(wanted, timeAxis.Len)
	return nil
}

// copyStretchOfPipe keeps only the stretch in a temporary file. It reads no further, so the pipe may be endless.
func (s *source) copyStretchOfPipe() error {
	samples, err := s.followPipe()
	if err != nil {
		return err
	}
	if err := s.copyToTempFile(samples); err != nil {
		return err
	}
	wanted, _ := s.options.stretchAt(s.recording.Rate) // followPipe has checked it
	timeAxis := &s.axes[len(s.axes)-1]
	timeAxis.Len = int(s.fileSize) / timeAxis.Stride
	if timeAxis.Len == 0 {
		return s.startIsTooLate(wanted, wanted.first)
	}
	if extra := int(s.fileSize) % timeAxis.Stride; extra > 0 {
		s.note("the data ends within a sample; its last %d bytes are left out", extra)
	}
	s.noteShortStretch(wanted, timeAxis.Len)
	return nil
}

// stretchOfPipe waits for the stretch to begin, and returns a reader that ends with it.
func (s *source) stretchOfPipe(samples io.Reader) (io.Reader, error) {
	wanted, err := s.options.stretchAt(s.recording.Rate)
	if err != nil {
		return nil, err
	}
	stepBytes := s.axes[len(s.axes)-1].Stride
	bytesOf := func(steps int) int64 { return int64(min(steps, endless/stepBytes) * stepBytes) }
	skipped, err := io.CopyN(io.Discard, samples, bytesOf(wanted.first))
	if errors.Is(err, io.EOF) {
		return nil, s.startIsTooLate(wanted, int(skipped)/stepBytes)
	}
	s.recording.FirstSample = wanted.first
	return io.LimitReader(samples, bytesOf(wanted.count)), err
}

func (s *source) startIsTooLate(wanted stretch, samples int) error {
	if samples == 0 {
		return errors.New("the input is empty")
	}
	return fmt.Errorf("--start is after %s, and the recording has only %s", s.lengthText(wanted.first), s.lengthText(samples))
}

func (s *source) noteShortStretch(wanted stretch, samples int) {
	if samples < wanted.count && s.options.Duration != (Time{}) {
		s.note("--duration reaches beyond its end, so only %s are read", s.lengthText(samples))
	}
}

// lengthText gives a number of samples, and their time if that is known.
func (s *source) lengthText(samples int) string {
	if s.recording.Rate == 0 {
		return fmt.Sprintf("%d samples", samples)
	}
	return fmt.Sprintf("%d samples (%.6g s)", samples, float64(samples)/s.recording.Rate)
}
