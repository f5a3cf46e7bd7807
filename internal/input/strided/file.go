package strided

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// Scratch returns a temporary file that not even a kill leaves behind.
func Scratch() (*os.File, error) {
	f, err := createScratch()
	return f, ScratchError(err)
}

// ScratchError explains a failure to make or write a temporary file. It keeps nil as nil.
func ScratchError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("this input needs a temporary file: %w; set TMPDIR to a folder with room", err)
}

// ReadFull reads bytes that the file's size promised. It never returns or wraps
// an end-of-file error, which a caller would take for the end of the samples.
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
