package recording

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/fftq/fftq/internal/input/strided"
)

// A source is a file being opened. Each format fills in what the file says, and where its samples lie.
type source struct {
	ctx      context.Context
	options  Options
	whole    bool // for Load: the samples must fit in maxBytes
	maxBytes int

	path, key, format string

	Recording
	file       io.ReaderAt
	fileSize   int64
	extentPath string    // "" unless file is the user's own
	inflating  io.Reader // the samples of a compressed member, in place of file
	start      int64
	size       int // bytes in a stored sample
	axes       []strided.Axis
	convert    strided.Conversion

	closers []io.Closer
}

// describe opens the file and reads everything but its samples.
func (s *source) describe() error {
	if s.format == "sigmf" {
		return s.describeSigMF()
	}
	err := s.openFile(s.path)
	if err != nil {
		return err
	}
	switch s.format {
	case "npy":
		err = s.describeNpy(s.file, s.fileSize)
	case "npz":
		err = s.describeNpz()
	case "wav":
		err = s.describeWAV()
	case "csv":
		err = s.describeTable()
	default:
		err = s.describeRaw()
	}
	if err != nil {
		return err
	}
	return s.moveAxis()
}

// openFile gives random access to path, by way of a temporary file if it has none.
func (s *source) openFile(path string) error {
	if pipe, err := isPipe(path); err != nil {
		return err
	} else if pipe {
		return s.spoolFrom(s.openPipe(path))
	}
	f, err := os.Open(path)
	if err != nil {
		return withoutPath(err)
	}
	s.closers = append(s.closers, f)
	info, err := f.Stat()
	if err != nil {
		return err
	}
	s.file, s.fileSize = f, info.Size()
	s.extentPath = path
	return nil
}

// withoutPath drops the file's name, which the caller puts before every error.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// interleave lays out the whole frames within bytes as [channels, samples].
func (s *source) interleave(channels int, bytes int64) {
	frame := int64(channels * s.size)
	s.axes = strided.Axes([]int{channels, int(bytes / frame)}, s.size, true)
	if extra := bytes % frame; extra > 0 {
		s.note("the data ends within a sample; its last %d of %d bytes are left out", extra, bytes)
	}
}

func (s *source) shape() []int {
	shape := make([]int, len(s.axes))
	for i, a := range s.axes {
		shape[i] = a.Len
	}
	return shape
}

// bytes returns the size of all the samples once they are converted.
func (s *source) bytes() int { return strided.Count(s.axes) * s.Array.DType.Size() }

func (s *source) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *source) close() error {
	var err error
	for _, c := range s.closers {
		err = errors.Join(err, c.Close())
	}
	s.closers = nil
	return err
}
