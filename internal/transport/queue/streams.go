package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// The size of each stream.
const (
	DefaultStreamBytes = 256 << 20
	MinStreamBytes     = 64 << 10
)

// streamState is a stream as it was last looked up.
type streamState struct {
	handle          jetstream.Stream
	replicas        int
	bytes           int  // its size; math.MaxInt if it has no limit
	maxMessageBytes int  // the largest message, headers included, that can reach it and fit in it
	allowsTTL       bool // a message can have its own lifetime
	isWorkQueue     bool // a message has one reader, and goes when it is acknowledged
}

// ensure looks the stream up, and creates it if it is missing. It leaves an
// existing one's settings alone, except to enlarge it.
func (q *Queue) ensure(ctx context.Context, s *stream) error {
	found, err := q.findOrCreate(ctx, s)
	if err != nil {
		return q.explain(s, err)
	}
	return q.adopt(ctx, s, found)
}

// adopt notes the state of a stream that has been looked up. It first enlarges one that is too small.
func (q *Queue) adopt(ctx context.Context, s *stream, found jetstream.Stream) (err error) {
	config := found.CachedInfo().Config
	minBytes := q.minStreamBytes(s)
	if isPlaceholder(found) {
		config.Description = ""
		minBytes = q.streamConfig(s).MaxBytes
	}
	if isPlaceholder(found) || config.MaxBytes > 0 && config.MaxBytes < minBytes {
		config.MaxBytes = minBytes
		found, err = ask(ctx, q, config, q.js.UpdateStream)
		if err != nil {
			return q.explain(s, err)
		}
	}
	s.state.Store(q.stateOf(found))
	return nil
}

func (q *Queue) findOrCreate(ctx context.Context, s *stream) (jetstream.Stream, error) {
	found, err := ask(ctx, q, s.name, q.js.Stream)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return found, err
	}
	config := q.streamConfig(s)
	created, err := ask(ctx, q, config, q.js.CreateStream)
	if hasCode(err, codeTooManyConsumers) {
		config.MaxConsumers = -1 // the account has a lower limit, which then applies
		created, err = ask(ctx, q, config, q.js.CreateStream)
	}
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // someone else was faster
		return ask(ctx, q, s.name, q.js.Stream)
	}
	return created, err
}

func (q *Queue) stateOf(found jetstream.Stream) *streamState {
	const (
		maxStoredBytes = 32 << 20          // the server's limit on one stored message
		subjectBytes   = MaxTagBytes + 256 // a stored message also holds its subject
	)
	config := found.CachedInfo().Config
	state := &streamState{
		handle:      found,
		replicas:    config.Replicas,
		bytes:       math.MaxInt,
		allowsTTL:   config.AllowMsgTTL,
		isWorkQueue: config.Retention == jetstream.WorkQueuePolicy,
	}
	if config.MaxBytes > 0 {
		state.bytes = int(config.MaxBytes)
	}
	storable := min(state.bytes, maxStoredBytes) - subjectBytes
	state.maxMessageBytes = min(int(q.conn.MaxPayload()), storable)
	if config.MaxMsgSize > 0 {
		state.maxMessageBytes = min(state.maxMessageBytes, int(config.MaxMsgSize))
	}
	return state
}

// explain adds to an error about a stream what would help.
func (q *Queue) explain(s *stream, err error) error {
	foundBefore := q.jobs.state.Load() != nil // if so, silence only means that the stream's servers are away
	if absent := q.explainAbsence(err); absent != nil && !foundBefore {
		return absent
	}
	if hasCode(err, codeNoCluster) {
		return fmt.Errorf("--replicas %d needs a cluster of as many servers, and this server is alone: %w", q.config.Replicas, err)
	}
	if doesNotFit(err) {
		return q.explainNoSpace(s, err)
	}
	return fmt.Errorf("stream %s: %w", s.name, err)
}

// minStreamBytes returns the size to which a smaller stream is enlarged.
func (q *Queue) minStreamBytes(s *stream) int64 {
	if s == q.crashes {
		return 0
	}
	return max(q.config.StreamBytes, s.minBytes.Load())
}

// streamConfig describes a missing stream. Once the stream of jobs has been seen, its size and
// replicas are used for the others, and for itself if it has to be created again.
func (q *Queue) streamConfig(s *stream) jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name:         s.name,
		Subjects:     []string{s.prefix + ">"},
		Retention:    jetstream.WorkQueuePolicy,
		Discard:      jetstream.DiscardNew,
		MaxBytes:     cmp.Or(q.config.StreamBytes, DefaultStreamBytes),
		Replicas:     q.config.Replicas,
		MaxConsumers: 1 << 16, // -1 would mean the server's default of 1,000
		AllowMsgTTL:  s != q.jobs,
		AllowDirect:  true,
		Metadata:     map[string]string{payloadKey: fmt.Sprint(q.conn.MaxPayload())},
		// The server keeps every message id in memory for this long. Readers drop the repeats that come later.
		Duplicates: 30 * time.Second,
	}
	if jobs := q.jobs.state.Load(); jobs != nil {
		config.Replicas = max(q.config.Replicas, jobs.replicas)
		if jobs.bytes < math.MaxInt {
			config.MaxBytes = int64(jobs.bytes)
		}
	}
	config.MaxBytes = max(config.MaxBytes, q.minStreamBytes(s))
	switch s {
	case q.crashes:
		config.Retention = jetstream.LimitsPolicy
		config.Discard = jetstream.DiscardOld
		config.MaxBytes = crashStreamBytes
		config.MaxAge = crashRecordAge
	case q.batches.stream:
		config = batchStreamConfig(config)
	case q.Inputs.stream, q.Outputs.stream:
		config.Retention = jetstream.LimitsPolicy
	default:
		if q.config.InMemory {
			config.Storage = jetstream.MemoryStorage
		}
	}
	return config
}

// Limits are the sizes that a queue takes, in bytes.
type Limits struct {
	Job, Result int // the largest message, headers included
	Stream      int // the smaller of the two streams
}

// Limits returns the limits as they were when the streams were last looked up.
func (q *Queue) Limits() Limits {
	jobs, results := q.jobs.state.Load(), q.results.state.Load()
	return Limits{Job: jobs.maxMessageBytes, Result: results.maxMessageBytes, Stream: min(jobs.bytes, results.bytes)}
}

// Refresh looks the streams up again, as someone may have enlarged them.
func (q *Queue) Refresh(ctx context.Context) error {
	return q.retry(ctx, func() error {
		if err := q.ensure(ctx, q.jobs); err != nil {
			return err
		}
		return q.ensure(ctx, q.results)
	})
}
