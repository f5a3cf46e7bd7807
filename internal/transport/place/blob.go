package place

import (
	"context"
	"errors"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// Blob is the place of samples that are too large for a message, and are stored in chunks on the server.
type Blob struct {
	Stream queue.Blobs // a queue's Inputs or Outputs
	Tag    string      // of the job

	// Owner begins the ids of the blobs that Store writes.
	Owner string
	// Redelivered means that a worker may have died while it wrote a blob for the same Owner.
	// Store then removes unfinished blobs first, because they could fill the stream.
	Redelivered bool
}

// Traits implements Place.
func (Blob) Traits() Traits { return Traits{Temporary: true} }

// Footprint implements Place.
func (b Blob) Footprint(bytes int) Footprint {
	return Footprint{InBlobStream: b.Stream.StoredBytes(b.Tag, bytes)}
}

// Store writes a new blob, and waits for space in the stream if it must.
func (b Blob) Store(ctx context.Context, a *schema.Array, keep time.Duration) error {
	if b.Redelivered {
		if err := b.Stream.RemoveUnfinished(ctx, b.Tag, b.Owner, len(a.Data)); err != nil {
			return err
		}
	}
	blob, err := b.Stream.Write(ctx, b.Tag, b.Owner, a.Data, keep)
	if err != nil {
		return err
	}
	a.Blob = blob
	a.Data = nil
	return nil
}

// Size implements Place.
func (Blob) Size(a *schema.Array) int { return a.Blob.Bytes }

// Load implements Place.
func (b Blob) Load(ctx context.Context, a *schema.Array) error {
	data, err := b.Stream.Read(ctx, b.Tag, a.Blob)
	if isNotFound(err) {
		return &LostError{Cause: err}
	}
	if err != nil {
		return err
	}
	a.Data = data
	a.Blob = nil
	return nil
}

// IsLost asks the server whether it still holds every chunk.
func (b Blob) IsLost(ctx context.Context, a *schema.Array) bool {
	return isNotFound(b.Stream.CheckWhole(ctx, b.Tag, a.Blob))
}

// Remove implements Place.
func (b Blob) Remove(ctx context.Context, a *schema.Array) {
	if queue.CheckTag(b.Tag) != nil {
		return // a tag with a wildcard would match the blobs of other clients
	}
	_ = b.Stream.Remove(ctx, b.Tag, a.Blob.ID) // it expires
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*schema.Error](err)
	return ok && refusal.Code == schema.NotFound
}
