package strided

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// Scratch returns a temporary file that disappears when it is closed, or when the process ends, even by a kill.
func Scratch() (*os.File, error) {
	f, err := createScratch()
	return f, ScratchError(err)
}

// ScratchError explains a failure to make or write a temporary file. It returns nil if err is nil.
func ScratchError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("this input needs a temporary file: %w; set TMPDIR to a folder with room", err)
}

// ReadFull fills p from a range that the caller knows to be within the file. If the file has shrunk since,
// the error neither is nor wraps io.EOF, which a caller would take for the normal end of the samples.
func ReadFull(r io.ReaderAt, p []byte, off int64) error {
	n, err := r.ReadAt(p, off)
	switch {
	case n == len(p):
		return nil
	case err == nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the file shrank while it was read: byte %d is gone; is something still writing it?", off+int64(n))
	}
	return err
}

// Section returns a range that the caller knows to be within the file. Its errors are those of ReadFull.
func Section(r io.ReaderAt, off, bytes int64) *io.SectionReader {
	return io.NewSectionReader(fullReader{r}, off, bytes)
}

type fullReader struct{ file io.ReaderAt }

func (r fullReader) ReadAt(p []byte, off int64) (int, error) {
	if err := ReadFull(r.file, p, off); err != nil {
		return 0, err
	}
	return len(p), nil
}
