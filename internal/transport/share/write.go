package share

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/internal/transport/bulk"
	"github.com/fftq/fftq/schema"
)

// lockOutput checks that a file is a producer's unfinished output, and locks it until it is closed.
// The lock tells the producer that a worker may still write to the file.
func lockOutput(root *os.Root, f *schema.File, file *os.File, info fs.FileInfo) error {
	if !atomicfile.IsTemporary(path.Base(f.Path)) {
		return refusal(schema.Denied, f, "a worker writes only to a producer's temporary output, .fftq-*.tmp")
	}
	if err := atomicfile.LockShared(file); err != nil {
		return refusal(schema.Denied, f, "it cannot be locked: %v", err)
	}
	// The producer may have finished and renamed the file since it was opened.
	now, err := root.Lstat(f.Path)
	if err != nil {
		return refusal(schema.NotFound, f, "%v", withoutPath(err))
	}
	if !os.SameFile(now, info) {
		return refusal(schema.Denied, f, "it is a link")
	}
	return nil
}

// Write puts data where f says, in a producer's temporary output. An error is a *schema.Error.
func (s Set) Write(f *schema.File, data []byte) error {
	file, _, err := s.open(f, true)
	if err != nil {
		return err
	}
	writeErr := bulk.WriteAt(file, data, f.Offset)
	closeErr := file.Close() // a network file system may report a failure only here
	if err := cmp.Or(writeErr, closeErr); err != nil {
		return writeFailure(f, err)
	}
	return nil
}

func writeFailure(f *schema.File, err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return refusal(schema.NotWritten, f, "%v; free some space in the share, or write the output elsewhere", withoutPath(err))
	}
	return refusal(schema.NotWritten, f, "writing it: %v", withoutPath(err))
}
