package share

import (
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/schema"
)

// Read returns the bytes that f names. It gets their memory from allocate, which it
// calls only once the file is known to have them. An error is a *schema.Error.
func (s Set) Read(f *schema.File, allocate func(bytes int) []byte) ([]byte, error) {
	file, before, err := s.open(f, false)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := checkUnchanged(f, before); err != nil {
		return nil, err
	}
	data := allocate(f.Bytes)
	err = inParallel(data, func(section []byte, offset int) error {
		_, err := file.ReadAt(section, int64(f.Offset+offset))
		return err
	})
	if err != nil {
		return nil, refusal(schema.NotFound, f, "reading it: %v", withoutPath(err))
	}
	after, err := file.Stat()
	if err != nil {
		return nil, refusal(schema.NotFound, f, "reading it: %v", withoutPath(err))
	}
	if err := checkUnchanged(f, after); err != nil {
		return nil, err
	}
	return data, nil
}

// checkUnchanged refuses a file whose size or time of change is not what the job says, if it says.
func checkUnchanged(f *schema.File, info fs.FileInfo) error {
	resized := f.Size != 0 && int64(f.Size) != info.Size()
	modified := f.Modified != 0 && int64(f.Modified) != info.ModTime().UnixMicro()
	if resized || modified {
		return refusal(schema.NotFound, f, "it has changed since the job was sent, or is another file on this worker")
	}
	return nil
}

// inParallel calls f on up to four sections of data at once, because one thread copies far slower than a GPU computes.
// Each section begins at a multiple of 2 MiB.
func inParallel(data []byte, f func(section []byte, offset int) error) error {
	const (
		threads    = 4
		blockBytes = 2 << 20
	)
	blocksPerThread := (len(data) + threads*blockBytes - 1) / (threads * blockBytes)
	sectionBytes := blocksPerThread * blockBytes
	var group errgroup.Group
	for offset := 0; offset < len(data); offset += sectionBytes {
		section := data[offset:min(offset+sectionBytes, len(data))]
		group.Go(func() error { return f(section, offset) })
	}
	return group.Wait()
}
