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
	// chunkOverheadBytes is more than a stored chunk needs beside its tag and its bytes.
	chunkOverheadBytes = 512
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

// describe returns how a blob of this size is cut into chunks. It has no id yet.
func (s Blobs) describe(bytes int) *schema.Blob {
	fitsInMessage := s.queue.Limits().Job - Envelope
	return &schema.Blob{Bytes: bytes, Chunk: max(1, min(chunkBytes, fitsInMessage))}
}

// StoredBytes returns what a blob of this size takes in the stream.
func (s Blobs) StoredBytes(tag string, bytes int) int {
	return bytes + s.describe(bytes).Chunks()*(len(tag)+chunkOverheadBytes)
}

// Prepare makes the stream large enough for two blobs of this size, and returns how full it is.
func (s Blobs) Prepare(ctx context.Context, tag string, bytes int) (Usage, error) {
	needed := 2 * int64(s.StoredBytes(tag, bytes))
	if needed > s.stream.minBytes.Load() {
		s.stream.minBytes.Store(needed)
	}
	return s.queue.usage(ctx, s.stream)
}

// Write stores data as a blob that lasts for keep, and whose id begins with
// owner. It waits for space in the stream. If it fails, it removes what it has written.
func (s Blobs) Write(ctx context.Context, tag, owner string, data []byte, keep time.Duration) (*schema.Blob, error) {
	b := s.describe(len(data))
	pauses := backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 0.9, Multiplier: 2, MaxInterval: time.Second / 2}
	start := time.Now()
	for {
		b.ID = owner + "-" + rand.Text()
		tryStart := time.Now()
		err := s.writeOnce(ctx, tag, b, data, keep)
		switch {
		case err == nil:
			return b, nil
		case errors.As(err, new(*schema.Error)):
			// Chunks have vanished, perhaps because the first expired before the last was written.
			keep = max(keep, 2*time.Since(tryStart).Round(time.Second))
		case !errors.Is(err, errStreamFull):
			return nil, err
		case time.Since(start) > requestTimeout:
			s.queue.warnWaiting(fmt.Errorf("%s: %w", s.stream.name, err))
		}
		if err := pause(ctx, pauses.NextBackOff()); err != nil {
			return nil, err
		}
	}
}

var errStreamFull = errors.New("no room for a blob")

// writeOnce stores the whole blob or nothing. Two writers that each waited for space with half a blob stored would block each other.
func (s Blobs) writeOnce(ctx context.Context, tag string, b *schema.Blob, data []byte, keep time.Duration) error {
	usage, err := s.Prepare(ctx, tag, b.Bytes)
	if err != nil {
		return err
	}
	if s.StoredBytes(tag, b.Bytes) > usage.Size-usage.Used {
		return errStreamFull
	}
	err = eachChunk(ctx, b, data, func(ctx context.Context, index int, chunk []byte) error {
		return s.queue.retry(ctx, func() error {
			_, err := s.queue.publishOnce(ctx, s.stream, chunkSubject(tag, b, index), fmt.Sprint(b.ID, ".", index), chunk, keep)
			if hasCode(err, codeStoreFailed) {
				return errStreamFull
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
	err := eachChunk(ctx, b, data, func(ctx context.Context, index int, target []byte) error {
		chunk, err := s.readChunk(ctx, tag, b, index)
		copy(target, chunk)
		return err
	})
	return data, err
}

// CheckWhole returns a *schema.Error with the code not_found if the server lacks a chunk of the blob.
func (s Blobs) CheckWhole(ctx context.Context, tag string, b *schema.Blob) error {
	stored, err := s.queue.countBySubject(ctx, s.stream, tag+"."+b.ID+".*")
	if err != nil {
		return err
	}
	for index := range b.Chunks() {
		if stored[chunkSubject(tag, b, index)] == 0 {
			return &schema.Error{Code: schema.NotFound, Message: fmt.Sprintf(
				"chunk %d of blob %s is not in %s; it has expired, was removed, or was never stored", index, b.ID, s.stream.name)}
		}
	}
	return nil
}

func (s Blobs) readChunk(ctx context.Context, tag string, b *schema.Blob, index int) ([]byte, error) {
	subject := chunkSubject(tag, b, index)
	want := min(b.Chunk, b.Bytes-index*b.Chunk)
	slot, err := s.queue.downloading.Acquire(ctx, want)
	if err != nil {
		return nil, err
	}
	defer slot.Done()
	for {
		m, err := s.queue.lastMessage(ctx, s.stream, subject)
		switch {
		case err != nil:
			return nil, err
		case m != nil && len(m.Data) == want:
			return m.Data, nil
		case m != nil:
			return nil, &schema.Error{Code: schema.BadJob, Message: fmt.Sprintf("chunk %d of blob %s has %d bytes, and must have %d", index, b.ID, len(m.Data), want)}
		}
		// The replica that answered may be behind, so ask the leader whether the chunk is really gone.
		if err := s.CheckWhole(ctx, tag, b); err != nil {
			return nil, err
		}
		if err := pause(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// eachChunk calls f with each chunk of data, several at a time, until a call fails.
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
	return s.queue.purge(ctx, s.stream, tag+"."+id+".*")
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
	subjects, err := s.queue.countBySubject(ctx, s.stream, tag+".*.*")
	if err != nil {
		return err
	}
	chunks := map[string]int{}
	for subject := range subjects {
		id, _, _ := strings.Cut(strings.TrimPrefix(subject, tag+"."), ".")
		if strings.HasPrefix(id, owner+"-") {
			chunks[id]++
		}
	}
	for id, count := range chunks {
		if count < s.describe(bytes).Chunks() {
			_ = s.Remove(ctx, tag, id) // what is left expires
		}
	}
	return nil
}
