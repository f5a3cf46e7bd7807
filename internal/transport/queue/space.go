package queue

// A stream reserves its whole size in the server's store when it is created. This file creates a
// queue's streams so that, if one of them does not fit, the others do not keep their space.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrNoSpace means that a stream cannot be created or enlarged, because of the server's or the account's limits.
var ErrNoSpace = errors.New("the server has no room")

// doesNotFit reports whether the server has refused a stream for its size, or for the number of streams.
func doesNotFit(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	if !ok {
		return false
	}
	switch api.ErrorCode {
	case codeNoStorage, codeNoMemory, codeStreamTooLarge, codeTooManyStreams:
		return true
	case codeNoPeers: // a cluster gives its reasons only as text, and a server that is offline may have the space
		return strings.Contains(api.Description, "insufficient storage") && !strings.Contains(api.Description, "offline")
	}
	return false
}

// explainNoSpace says which stream did not fit, and what would help.
func (q *Queue) explainNoSpace(s *stream, refusal error) error {
	size := humanize.IBytes(uint64(q.streamConfig(s).MaxBytes))
	remedy := "give the store more space (a larger disk, or max_file_store) and restart the server, or delete a queue's streams"
	switch {
	case hasCode(refusal, codeTooManyStreams):
		remedy = "raise the account's max_streams, or delete a queue's streams"
	case hasCode(refusal, codeStreamTooLarge):
		remedy = "raise the account's disk_max_stream_bytes"
	}
	if s != q.Inputs.stream && s != q.Outputs.stream {
		return fmt.Errorf("%w to reserve %s for stream %s; give a smaller --stream-bytes, or %s: %w", ErrNoSpace, size, s.name, remedy, refusal)
	}
	// Forget the size that a large blob has asked for, because smaller ones may still fit.
	if wanted := s.minBytes.Swap(q.config.BlobBytes); wanted == q.config.BlobBytes && wanted != 0 {
		return fmt.Errorf("%w to reserve %s for stream %s; give a smaller --blob-bytes, or %s: %w", ErrNoSpace, size, s.name, remedy, refusal)
	}
	return fmt.Errorf("%w: %w to reserve %s for stream %s; %s: %w", ErrTooLarge, ErrNoSpace, size, s.name, remedy, refusal)
}

// streamsBesideJobs returns the other streams that Open creates.
func (q *Queue) streamsBesideJobs() []*stream {
	if q.config.BlobBytes == 0 {
		return []*stream{q.results}
	}
	return []*stream{q.results, q.Inputs.stream, q.Outputs.stream}
}

// ensureAll looks up the streams that Open needs, and creates those that are missing.
func (q *Queue) ensureAll(ctx context.Context) error {
	jobs, err := q.lookUp(ctx, q.jobs)
	if err != nil {
		return q.explain(q.jobs, err)
	}
	if jobs == nil {
		return q.create(ctx)
	}
	if err := q.CheckPayload(jobs.CachedInfo()); err != nil {
		q.config.Log.Warn(err.Error())
	}
	if err := q.adopt(ctx, q.jobs, jobs); err != nil {
		return err
	}
	for _, s := range q.streamsBesideJobs() {
		if err := q.ensure(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// create creates a queue. The stream of jobs comes last. Until then the queue takes
// no job, so the other streams can be given up again with no risk of losing one.
func (q *Queue) create(ctx context.Context) error {
	var created []*stream
	for _, s := range append(q.streamsBesideJobs(), q.jobs) {
		before, err := q.lookUp(ctx, s)
		if err != nil {
			return q.explain(s, err)
		}
		err = q.ensure(ctx, s)
		if errors.Is(err, ErrNoSpace) {
			for _, other := range created {
				q.giveUp(ctx, other)
			}
			return fmt.Errorf("queue %s needs %s: %w", q.Name, q.describeNeed(ctx), err)
		}
		if err != nil {
			return err
		}
		if before == nil || isPlaceholder(before) {
			created = append(created, s)
		}
	}
	return nil
}

// describeNeed says what the queue would reserve, and what is reserved already if the user may ask.
func (q *Queue) describeNeed(ctx context.Context) string {
	bytes := q.streamConfig(q.jobs).MaxBytes
	for _, s := range q.streamsBesideJobs() {
		bytes += q.streamConfig(s).MaxBytes
	}
	need := humanize.IBytes(uint64(bytes)) + " of the store"
	var account jetstream.AccountInfo
	if err := q.askOptional(ctx, "INFO", nil, &account); err != nil || q.config.InMemory || len(account.Tiers) > 0 {
		return need
	}
	need += ", in which other streams reserve " + humanize.IBytes(account.ReservedStore)
	if account.Limits.MaxStore > 0 {
		need += " of the account's " + humanize.IBytes(uint64(account.Limits.MaxStore))
	}
	return need
}

// placeholderNote is the description of a stream that giveUp could not delete.
const placeholderNote = "fftq: this stream's queue did not fit in the store"

func isPlaceholder(found jetstream.Stream) bool {
	return found.CachedInfo().Config.Description == placeholderNote
}

// giveUp frees the space of a stream whose queue could not be created. A user who may not delete streams,
// such as the worker in deploy/nats, shrinks it to a placeholder. That gets its size back when it is next used.
func (q *Queue) giveUp(ctx context.Context, s *stream) {
	if jobs, err := q.lookUp(ctx, q.jobs); jobs != nil || err != nil {
		return // someone else may have created the queue meanwhile, with smaller streams
	}
	found, _ := q.lookUp(ctx, s) // a stream that cannot be looked up is left alone
	if found == nil || found.CachedInfo().State.Msgs > 0 {
		return
	}
	if err := q.askOptional(ctx, "STREAM.DELETE."+s.name, nil, nil); !errors.Is(err, ErrDenied) {
		return
	}
	config := found.CachedInfo().Config
	config.MaxBytes = MinStreamBytes
	config.Description = placeholderNote
	request, _ := json.Marshal(config)                            // it was decoded from JSON
	_ = q.askOptional(ctx, "STREAM.UPDATE."+s.name, request, nil) // there is nothing else to try
}
