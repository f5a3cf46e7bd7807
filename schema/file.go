package schema

// File names bytes in a file that workers can reach by themselves, in a folder
// that each knows as a share.
type File struct {
	Share  string
	Path   string // within the share, with / between folders
	Offset int
	Bytes  int

	// Size and Modified, unless they are 0, must be the whole file's size and its time
	// of change, both before and after it is read. The time is in microseconds since 1970.
	Size, Modified int
}

const maxPathBytes = 1024

func (*File) key() string { return "file" }
func (f *File) size() int { return f.Bytes }

func (f *File) check(path string) error {
	const largest = 1 << 61 // so that the offset plus the bytes does not overflow
	switch {
	case len(f.Share) > maxIDBytes || len(f.Path) > maxPathBytes:
		return errorf(BadJob, "%s has a share of %d bytes and a path of %d; at most %d and %d are allowed", path, len(f.Share), len(f.Path), maxIDBytes, maxPathBytes)
	case f.Offset < 0 || f.Bytes < 0 || f.Offset > largest || f.Bytes > largest:
		return errorf(BadJob, "%s has %d bytes at offset %d; each must be 0 to 2^61", path, f.Bytes, f.Offset)
	}
	return nil
}

func (f *File) encoded() any {
	m := entries{{"share", f.Share}, {"path", f.Path}, {"offset", f.Offset}, {"bytes", f.Bytes}}
	m.addIf(f.Size != 0, "size", f.Size)
	m.addIf(f.Modified != 0, "modified", f.Modified)
	return m
}

func (o *object) file(key string, strict bool) *File {
	f := o.child(key, "share", "path", "offset", "bytes", "size", "modified")
	if strict {
		f.refuseUnknown()
	}
	f.require("share", "path", "bytes")
	return &File{
		Share: f.text("share"), Path: f.text("path"), Offset: f.integer("offset"), Bytes: f.integer("bytes"),
		Size: f.integer("size"), Modified: f.integer("modified"),
	}
}
