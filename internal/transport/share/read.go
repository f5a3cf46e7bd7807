package share

import (
	"io/fs"

	"github.com/fftq/fftq/internal/transport/bulk"
	"github.com/fftq/fftq/schema"
)

// Read returns the bytes that f names. It gets their memory from allocate, which it
// calls only once the file is known to have them. An error is a *schema.Error.
func (s Set) Read(f *schema.File, allocate func(bytes int) (memory []byte, isPinned bool)) ([]byte, error) {
	file, before, err := s.open(f, false)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := checkUnchanged(f, before); err != nil {
		return nil, err
	}
	data, isPinned := allocate(f.Bytes)
	read := bulk.ReadAt
	if isPinned {
		read = bulk.ReadForDevice
	}
	err = read(file, data, f.Offset)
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
