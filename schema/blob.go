package schema

import (
	"regexp"

	"github.com/fftq/fftq/internal/op/param"
)

// Blob names bytes that are too many for a message, and are stored beside it
// in chunks. Package producer stores and fetches blobs by itself.
type Blob struct {
	ID    string // 1 to 128 letters, digits, _ and -
	Bytes int
	Chunk int // the bytes in every chunk but the last
}

// Chunks returns the number of chunks.
func (b *Blob) Chunks() int { return b.Bytes/b.Chunk + min(1, b.Bytes%b.Chunk) }

// The ID becomes a token of a subject.
var validBlobID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

func (*Blob) key() string { return "blob" }
func (b *Blob) size() int { return b.Bytes }

func (b *Blob) check(path string) error {
	switch {
	case !validBlobID.MatchString(b.ID):
		return errorf(BadJob, "%s.id is %s; use 1 to 128 letters, digits, _ and -", path, param.Quote(b.ID))
	case b.Bytes < 0 || b.Chunk < 1:
		return errorf(BadJob, "%s has %d bytes in chunks of %d; bytes must be 0 or more, and chunk 1 or more", path, b.Bytes, b.Chunk)
	}
	return nil
}

func (b *Blob) encoded() any { return entries{{"id", b.ID}, {"bytes", b.Bytes}, {"chunk", b.Chunk}} }

// blob returns nil for one that is wrong, so that nobody acts on its ID.
func (o *object) blob(key string, strict bool) *Blob {
	b := o.child(key, "id", "bytes", "chunk")
	if strict {
		b.refuseUnknown()
	}
	b.require("id", "bytes", "chunk")
	blob := &Blob{ID: b.text("id"), Bytes: b.integer("bytes"), Chunk: b.integer("chunk")}
	if err := blob.check(o.prefix + key); err != nil {
		o.note(err)
		return nil
	}
	return blob
}
