package recording

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/fftq/fftq/internal/input/npy"
	"github.com/fftq/fftq/internal/input/strided"
)

// useTempFile replaces the source's file with a temporary one, which fill writes.
func (s *source) useTempFile(fill func(io.Writer) error) error {
	f, err := strided.Scratch()
	if err != nil {
		return err
	}
	s.closers = append(s.closers, f)
	w := &tempWriter{ctx: s.ctx, file: f, limited: s.forLoad, maxBytes: s.maxBytes}
	buffered := bufio.NewWriterSize(w, 256<<10)
	if err := fill(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := s.checkUnchanged(); err != nil {
		return err
	}
	s.watches = nil
	s.file, s.fileSize = f, int64(w.written)
	s.start = 0
	s.extentPath = ""
	return nil
}

// copyToTempFile replaces the source's file with a temporary copy of r.
func (s *source) copyToTempFile(r io.Reader) error {
	return s.useTempFile(func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// packIntoTempFile replaces the source's file with a temporary one that has the samples in the order of its axes.
func (s *source) packIntoTempFile() error {
	samples, err := s.storedSamples()
	if err != nil {
		return err
	}
	s.decompressor = nil
	return s.copyToTempFile(samples)
}

// A tempWriter writes a temporary file until its context ends or, if it is limited, the file is too large.
type tempWriter struct {
	ctx      context.Context
	file     *os.File
	limited  bool
	maxBytes int // of samples
	written  int
}

func (w *tempWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	w.written += len(p)
	// Allow for the largest header. stream checks the samples' exact size later.
	if w.limited && w.written-npy.MaxStart > w.maxBytes {
		return 0, fmt.Errorf("the samples have more than the %d bytes that are allowed here", w.maxBytes)
	}
	n, err := w.file.Write(p)
	return n, strided.ScratchError(err)
}
