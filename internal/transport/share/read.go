package share

import (
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/schema"
)

// Read returns the bytes that f names, in memory from room, which is called
// once the file is known to have them. An error is a *schema.Error.
func (s Set) Read(f *schema.File, room func(bytes int) []byte) ([]byte, error) {
	file, info, err := s.open(f, false)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data []byte
	if !changed(f, info) {
		data = room(f.Bytes)
		if err = inParallel(data, func(part []byte, at int) error {
			_, err := file.ReadAt(part, int64(f.Offset+at))
			return err
		}); err == nil {
			info, err = file.Stat()
		}
	}
	if err != nil {
		return nil, refusal(schema.NotFound, f, "reading it: %v", cause(err))
	} else if changed(f, info) {
		return nil, refusal(schema.NotFound, f, "it has changed since the job was sent, or is another file on this worker")
	}
	return data, nil
}

func changed(f *schema.File, now fs.FileInfo) bool {
	return f.Size != 0 && int64(f.Size) != now.Size() || f.Modified != 0 && int64(f.Modified) != now.ModTime().UnixMicro()
}

// inParallel calls f on a few stretches of data at once, since one thread copies far less than a GPU takes.
func inParallel(data []byte, f func(part []byte, at int) error) error {
	const threads, least = 4, 2 << 20
	size := max(1, (len(data)+threads*least-1)/(threads*least)) * least
	var group errgroup.Group
	for at := 0; at < len(data); at += size {
		group.Go(func() error { return f(data[at:min(at+size, len(data))], at) })
	}
	return group.Wait()
}
