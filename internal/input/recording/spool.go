package recording

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/fftq/fftq/internal/input/npy"
	"github.com/fftq/fftq/internal/input/strided"
)

const stdin = "-"

// isPipe reports whether path can only be read from start to end.
func isPipe(path string) (bool, error) {
	if path == stdin {
		return true, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return false, withoutPath(err)
	}
	if info.IsDir() {
		return false, errors.New("this is a folder, where a file is needed")
	}
	return !info.Mode().IsRegular(), nil
}

// openPipe reads path until the context ends or the source is closed. Nothing
// can interrupt a read of standard input, or the wait for a named pipe's
// writer, so a goroutine does both, and ends as soon as the call returns.
func (s *source) openPipe(path string) io.Reader {
	ctx, cancel := context.WithCancel(s.ctx)
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	s.closers = append(s.closers, canceller(cancel))
	go func(f *os.File) {
		var err error
		if path != stdin {
			if f, err = os.Open(path); err != nil {
				w.CloseWithError(withoutPath(err))
				return
			}
			context.AfterFunc(ctx, func() { f.Close() })
		}
		if _, err = io.Copy(w, f); ctx.Err() == nil {
			w.CloseWithError(err)
		}
	}(os.Stdin)
	return r
}

type canceller context.CancelFunc

func (c canceller) Close() error {
	c()
	return nil
}

// spool replaces the source's file with a temporary one, which fill writes.
func (s *source) spool(fill func(io.Writer) error) error {
	f, err := strided.Scratch()
	if err != nil {
		return err
	}
	s.closers = append(s.closers, f)
	w := &spoolWriter{source: s, file: f}
	buffered := bufio.NewWriterSize(w, 256<<10)
	if err := fill(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	s.file, s.fileSize, s.start, s.extentPath = f, int64(w.written), 0, ""
	return nil
}

func (s *source) spoolFrom(r io.Reader) error {
	return s.spool(func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
}

type spoolWriter struct {
	source  *source
	file    *os.File
	written int
}

func (w *spoolWriter) Write(p []byte) (int, error) {
	s := w.source
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	// The allowance is for a header. The samples are measured exactly later.
	if w.written += len(p); s.whole && w.written-npy.MaxStart > s.maxBytes {
		return 0, fmt.Errorf("the samples have more than the %d bytes that are allowed here", s.maxBytes)
	}
	n, err := w.file.Write(p)
	return n, strided.ScratchError(err)
}
