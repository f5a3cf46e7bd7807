package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The size of each stream.
const (
	DefaultStreamBytes = 256 << 20
	MinStreamBytes     = 64 << 10
)

// streamState is a stream as it was last looked up.
type streamState struct {
	jetstream.Stream
	replicas   int
	bytes      int  // its size
	maxMessage int  // the largest message, headers included, that can reach it and fit in it
	lifetimes  bool // it takes Nats-TTL
	shared     bool // it is no work queue, so its messages may have other readers
}

// ensure looks the stream up, and creates it if it is missing. It leaves an
// existing one's settings alone, except to enlarge it.
func (q *Queue) ensure(ctx context.Context, s *stream) error {
	ctx, cancel := context.WithTimeout(ctx, requestWait)
	defer cancel()
	found, err := q.js.Stream(ctx, s.name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if found, err = q.js.CreateStream(ctx, q.streamConfig(s)); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			found, err = q.js.Stream(ctx, s.name) // someone else was faster
		}
	}
	if err == nil {
		if config := found.CachedInfo().Config; config.MaxBytes > 0 && config.MaxBytes < q.leastBytes(s) {
			config.MaxBytes = q.leastBytes(s)
			found, err = q.js.UpdateStream(ctx, config)
		}
	}
	if err != nil {
		return q.explain(s, err)
	}
	config := found.CachedInfo().Config
	state := &streamState{Stream: found, replicas: config.Replicas, bytes: math.MaxInt, lifetimes: config.AllowMsgTTL, shared: config.Retention != jetstream.WorkQueuePolicy}
	if config.MaxBytes > 0 {
		state.bytes = int(config.MaxBytes)
	}
	const maxStored, recordBytes = 32 << 20, MaxTagBytes + 256 // a stored message also holds its subject
	state.maxMessage = min(int(q.conn.MaxPayload()), min(state.bytes, maxStored)-recordBytes)
	if config.MaxMsgSize > 0 {
		state.maxMessage = min(state.maxMessage, int(config.MaxMsgSize))
	}
	s.current.Store(state)
	return nil
}

var errNoJetStream = errors.New("the NATS server runs without JetStream; start it with -js, or use `fftq server`")

func (q *Queue) explain(s *stream, err error) error {
	// Once a stream has been found, silence only means that its servers are away.
	if on, _ := q.conn.ConnectedServerJetStream(); !on && q.jobs.current.Load() == nil && q.conn.IsConnected() && errors.Is(err, nats.ErrNoResponders) {
		return errNoJetStream
	}
	if hasCode(err, codeNoCluster) {
		return fmt.Errorf("--replicas %d needs a cluster of as many servers, and this server is alone: %w", q.Replicas, err)
	}
	if hasCode(err, codeNoStorage) || hasCode(err, codeNoMemory) {
		if s == q.Inputs.stream || s == q.Outputs.stream {
			least := s.least.Swap(0) // smaller blobs may still fit
			return fmt.Errorf("%w: the server has no room to reserve %d bytes for stream %s; raise its max_file_store: %w",
				ErrTooLarge, max(least, q.streamConfig(s).MaxBytes), s.name, err)
		}
		return fmt.Errorf("the server has no room to reserve %d bytes for stream %s; give a smaller --stream-bytes: %w",
			q.streamConfig(s).MaxBytes, s.name, err)
	}
	return fmt.Errorf("stream %s: %w", s.name, err)
}

// leastBytes returns the size to which a smaller stream is enlarged.
func (q *Queue) leastBytes(s *stream) int64 {
	if s == q.marks {
		return 0
	}
	return max(q.StreamBytes, s.least.Load())
}

// streamConfig describes a missing stream. Once the stream of jobs is known, it
// is the pattern for the others, and for itself should it be deleted.
func (q *Queue) streamConfig(s *stream) jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name: s.name, Subjects: []string{s.prefix + ">"},
		Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew,
		MaxBytes: cmp.Or(q.StreamBytes, DefaultStreamBytes), Replicas: q.Replicas,
		MaxConsumers: 1 << 16, // -1 would mean the server's 1,000
		AllowMsgTTL:  s != q.jobs, AllowDirect: true,
		// The server holds every id of this span in memory; later repeats are dropped by readers.
		Duplicates: 30 * time.Second,
	}
	if jobs := q.jobs.current.Load(); jobs != nil {
		config.Replicas = max(q.Replicas, jobs.replicas)
		if jobs.bytes < math.MaxInt {
			config.MaxBytes = int64(jobs.bytes)
		}
	}
	config.MaxBytes = max(config.MaxBytes, q.leastBytes(s))
	switch s {
	case q.marks:
		config.Retention, config.Discard = jetstream.LimitsPolicy, jetstream.DiscardOld
		config.MaxBytes, config.MaxAge = marksBytes, marksAge
	case q.Inputs.stream, q.Outputs.stream:
		config.Retention = jetstream.LimitsPolicy
	default:
		if q.InMemory {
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
	jobs, results := q.jobs.current.Load(), q.results.current.Load()
	return Limits{Job: jobs.maxMessage, Result: results.maxMessage, Stream: min(jobs.bytes, results.bytes)}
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
