package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/schema"
)

const (
	chunkBytes     = 1 << 20
	chunksInFlight = 8
	// chunkRecord is more than a stored chunk needs beside its tag and its bytes.
	chunkRecord = 512
)

// Blobs is a stream of chunks, whose subjects end in <tag>.<id>.<index>. It is
// created when it is first needed.
type Blobs struct {
	queue  *Queue
	stream *stream
}

func chunkSubject(tag string, b *schema.Blob, index int) string {
	return fmt.Sprintf("%s.%s.%d", tag, b.ID, index)
}

func (s Blobs) describe(bytes int) *schema.Blob {
	return &schema.Blob{Bytes: bytes, Chunk: max(1, min(chunkBytes, s.queue.Limits().Job-Envelope))}
}

// StoredBytes returns what a blob of this size takes in the stream.
func (s Blobs) StoredBytes(tag string, bytes int) int {
	return bytes + s.describe(bytes).Chunks()*(len(tag)+chunkRecord)
}

// Prepare makes the stream large enough for two blobs of this size, and returns how full it is.
func (s Blobs) Prepare(ctx context.Context, tag string, bytes int) (Usage, error) {
	if need := 2 * int64(s.StoredBytes(tag, bytes)); need > s.stream.least.Load() {
		s.stream.least.Store(need)
	}
	return s.queue.fill(ctx, s.stream)
}

// Reserve makes the stream at least so large, for writers who may not.
func (s Blobs) Reserve(ctx context.Context, bytes int64) error {
	s.stream.least.Store(bytes)
	_, err := s.queue.fill(ctx, s.stream)
	return err
}

// Write stores data as a blob that lasts for keep, and whose id begins with
// owner. It waits for room. If it fails, it removes what it has written.
func (s Blobs) Write(ctx context.Context, tag, owner string, data []byte, keep time.Duration) (*schema.Blob, error) {
	b := s.describe(len(data))
	pauses := backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 0.9, Multiplier: 2, MaxInterval: time.Second / 2}
	for start := time.Now(); ; {
		b.ID = owner + "-" + rand.Text()
		began := time.Now()
		err := s.writeOnce(ctx, tag, b, data, keep)
		switch {
		case err == nil:
			return b, nil
		case errors.As(err, new(*schema.Error)):
			keep = max(keep, 2*time.Since(began).Round(time.Second)) // chunks have vanished, perhaps by expiring
		case !errors.Is(err, errNoRoom):
			return nil, err
		case time.Since(start) > requestWait:
			s.queue.note(fmt.Errorf("%s: %w", s.stream.name, err))
		}
		if err := pause(ctx, pauses.NextBackOff()); err != nil {
			return nil, err
		}
	}
}

var errNoRoom = errors.New("no room for a blob")

// writeOnce does not wait for room with half a blob stored: two writers that did would wait for each other.
func (s Blobs) writeOnce(ctx context.Context, tag string, b *schema.Blob, data []byte, keep time.Duration) error {
	fill, err := s.Prepare(ctx, tag, b.Bytes)
	if err != nil {
		return err
	}
	if s.StoredBytes(tag, b.Bytes) > fill.Size-fill.Used {
		return errNoRoom
	}
	err = eachChunk(ctx, b, data, func(ctx context.Context, index int, chunk []byte) error {
		return s.queue.retry(ctx, func() error {
			_, err := s.queue.publishOnce(ctx, s.stream, chunkSubject(tag, b, index), fmt.Sprint(b.ID, ".", index), chunk, keep)
			if hasCode(err, codeStoreFailed) {
				return errNoRoom
			}
			return err
		})
	})
	if err == nil {
		err = s.CheckWhole(ctx, tag, b)
	}
	if err != nil {
		_ = s.Remove(ctx, tag, b.ID) // what is left expires
	}
	return err
}

// Read returns the blob's bytes. A chunk that is missing or of the wrong size gives a *schema.Error.
func (s Blobs) Read(ctx context.Context, tag string, b *schema.Blob) ([]byte, error) {
	if err := s.CheckWhole(ctx, tag, b); err != nil {
		return nil, err
	}
	data := make([]byte, b.Bytes)
	return data, eachChunk(ctx, b, data, func(ctx context.Context, index int, room []byte) error {
		chunk, err := s.chunk(ctx, tag, b, index)
		copy(room, chunk)
		return err
	})
}

// CheckWhole returns a *schema.Error with the code not_found if the server lacks a chunk of the blob.
func (s Blobs) CheckWhole(ctx context.Context, tag string, b *schema.Blob) error {
	stored, err := s.queue.listSurely(ctx, s.stream, tag+"."+b.ID+".*")
	for index := 0; err == nil && index < b.Chunks(); index++ {
		if stored[chunkSubject(tag, b, index)] == 0 {
			err = &schema.Error{Code: schema.NotFound, Message: fmt.Sprintf(
				"chunk %d of blob %s is not in %s; it has expired, was removed, or was never stored", index, b.ID, s.stream.name)}
		}
	}
	return err
}

func (s Blobs) chunk(ctx context.Context, tag string, b *schema.Blob, index int) ([]byte, error) {
	subject, want := chunkSubject(tag, b, index), min(b.Chunk, b.Bytes-index*b.Chunk)
	for {
		m, err := s.queue.last(ctx, s.stream, subject)
		switch {
		case err != nil:
			return nil, err
		case m != nil && len(m.Data) == want:
			return m.Data, nil
		case m != nil:
			return nil, &schema.Error{Code: schema.BadJob, Message: fmt.Sprintf("chunk %d of blob %s has %d bytes, and must have %d", index, b.ID, len(m.Data), want)}
		}
		// The replica that answered may be behind.
		if err := s.CheckWhole(ctx, tag, b); err != nil {
			return nil, err
		}
		if err := pause(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func eachChunk(ctx context.Context, b *schema.Blob, data []byte, f func(ctx context.Context, index int, chunk []byte) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(max(1, min(chunksInFlight, maxPulledBytes/b.Chunk)))
	for index := 0; index < b.Chunks() && running.Err() == nil; index++ {
		rest := data[index*b.Chunk:]
		group.Go(func() error { return f(running, index, rest[:min(b.Chunk, len(rest))]) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// Remove removes a blob, also after ctx has ended. The tag and the id may be patterns.
func (s Blobs) Remove(ctx context.Context, tag, id string) error {
	return s.queue.tidy(ctx, s.stream, tag+"."+id+".*")
}

// RemoveOutput removes the blob of a result that has been taken, unless the result may have other readers.
func (q *Queue) RemoveOutput(ctx context.Context, tag string, r *schema.Result) {
	if r.Output.Blob != nil && !q.SharesResults() {
		_ = q.Outputs.Remove(ctx, tag, r.Output.Blob.ID) // it expires
	}
}

// RemoveUnfinished removes an owner's blobs that have fewer chunks than so many
// bytes need. A whole one stays, as a stored result may name it.
func (s Blobs) RemoveUnfinished(ctx context.Context, tag, owner string, bytes int) error {
	subjects, err := s.queue.listSurely(ctx, s.stream, tag+".*.*")
	chunks := map[string]int{}
	for subject := range subjects {
		if id, _, _ := strings.Cut(subject[len(tag)+1:], "."); strings.HasPrefix(id, owner+"-") {
			chunks[id]++
		}
	}
	for id, count := range chunks {
		if count < s.describe(bytes).Chunks() {
			_ = s.Remove(ctx, tag, id) // what is left expires
		}
	}
	return err
}
