package recording

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
)

// errChanged is the refusal of a file that did not stay as it was.
var errChanged = errors.New("the file changed while it was read, so the output could be half old and half new; run the command again once the file is finished")

// A watch notices that an open file has changed. A file that has only grown is a recording
// that is still being made. What was there when it was opened is then still right.
type watch struct {
	file        *os.File
	opened      fs.FileInfo
	fingerprint uint32
}

func newWatch(file *os.File, opened fs.FileInfo) watch {
	w := watch{file: file, opened: opened}
	w.fingerprint = w.takeFingerprint()
	return w
}

// takeFingerprint sums some blocks that are spread over what the file held when it was opened.
// It leaves out the file's start, where a recorder keeps updating the sizes.
func (w watch) takeFingerprint() uint32 {
	const blocks, blockBytes, headerBytes = 32, 512, 8 << 10
	size := w.opened.Size()
	first := min(headerBytes, size/2)
	last := max(first, size-blockBytes)
	sum := crc32.NewIEEE()
	buffer := make([]byte, blockBytes)
	for i := range int64(blocks) {
		offset := first + (last-first)/(blocks-1)*i
		if i == blocks-1 {
			offset = last
		}
		// A block that cannot be read changes the sum, or else fails the reading of the samples too.
		_, _ = io.CopyBuffer(sum, io.NewSectionReader(w.file, offset, min(blockBytes, size-offset)), buffer)
	}
	return sum.Sum32()
}

func (w watch) check() error {
	now, err := w.file.Stat()
	if err != nil {
		return withoutPath(err)
	}
	untouched := now.Size() == w.opened.Size() && now.ModTime().Equal(w.opened.ModTime())
	grown := now.Size() > w.opened.Size()
	// Workers open the file by its name, so it must not have been replaced either.
	named, err := os.Stat(w.file.Name())
	replaced := err == nil && !os.SameFile(named, w.opened)
	if (untouched || grown) && !replaced && w.takeFingerprint() == w.fingerprint {
		return nil
	}
	return errChanged
}

// checkUnchanged returns an error if a file that the samples come from has changed since it was opened.
func (s *source) checkUnchanged() error {
	for _, w := range s.watches {
		if err := w.check(); err != nil {
			return err
		}
	}
	return nil
}
