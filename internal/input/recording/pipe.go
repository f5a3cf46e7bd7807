package recording

import (
	"context"
	"errors"
	"io"
	"os"
)

// stdin is the name that stands for standard input.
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

// openPipe returns a reader of path that fails at once when the context ends or the source is closed.
//
// Nothing can interrupt a read of standard input, or the wait for a named pipe's
// writer. So a goroutine makes those calls. If it is blocked in one when the
// context ends, it ends as soon as that call returns.
func (s *source) openPipe(path string) io.Reader {
	ctx, cancel := context.WithCancel(s.ctx)
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	s.closers = append(s.closers, canceller(cancel))
	go func(f *os.File) {
		var err error
		if path != stdin {
			f, err = os.Open(path)
			if err != nil {
				w.CloseWithError(withoutPath(err))
				return
			}
			context.AfterFunc(ctx, func() { f.Close() })
		}
		_, err = io.Copy(w, f)
		if ctx.Err() == nil { // otherwise the reader must get the context's error
			w.CloseWithError(err)
		}
	}(os.Stdin)
	return r
}

// A canceller lets a context be cancelled along with the source's other closers.
type canceller context.CancelFunc

func (c canceller) Close() error {
	c()
	return nil
}
