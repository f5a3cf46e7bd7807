package share

import (
	"cmp"
	"io/fs"
	"os"
	"path"

	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/schema"
)

// claim makes sure that a file is an unfinished output, and keeps it one until it is closed.
func claim(root *os.Root, f *schema.File, file *os.File, info fs.FileInfo) error {
	if !atomicfile.IsTemporary(path.Base(f.Path)) {
		return refusal(schema.Denied, f, "a worker writes only to a producer's temporary output, .fftq-*.tmp")
	}
	if err := atomicfile.Join(file); err != nil {
		return refusal(schema.Denied, f, "it cannot be locked: %v", err)
	}
	// It may have been finished since it was opened.
	switch now, err := root.Lstat(f.Path); {
	case err != nil:
		return refusal(schema.NotFound, f, "%v", cause(err))
	case !os.SameFile(now, info):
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
	// A network file system may report a failure only at the close.
	if err := cmp.Or(writeAt(file, data, f.Offset), file.Close()); err != nil {
		return refusal(schema.Denied, f, "writing it: %v", cause(err))
	}
	return nil
}
