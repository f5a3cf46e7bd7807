package queue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	workersConsumer = "workers"
	// DefaultAckWait is how long a silent worker keeps its jobs.
	DefaultAckWait = 30 * time.Second

	resultAckWait = 10 * time.Second
	// ownResultAckWait is longer than a result and its acknowledgement take on a slow link.
	ownResultAckWait = time.Minute
	// abandonedAfter is how long a consumer of results outlasts its last reader.
	abandonedAfter = time.Minute
)

// Jobs returns a reader of the consumer that all the queue's workers share.
// ackWait counts only if this call creates that consumer.
func (q *Queue) Jobs(ctx context.Context, ackWait time.Duration) (*Reader, error) {
	if _, err := q.usage(ctx, q.crashes); err != nil { // this creates the stream
		return nil, err
	}
	return q.newReader(ctx, q.jobs, jetstream.ConsumerConfig{
		Durable: workersConsumer, AckWait: cmp.Or(ackWait, DefaultAckWait),
		// The defaults would cap the fleet, and a job that ran out of deliveries would get no result.
		MaxAckPending: -1, MaxWaiting: 16384, MaxDeliver: -1,
		FilterSubjects: []string{q.jobs.prefix + ">"}, // see addFilter
	})
}

// Results returns a reader of the results whose tag matches a pattern. Readers
// of one pattern share a consumer, which expires once they have all gone.
func (q *Queue) Results(ctx context.Context, pattern string) (*Reader, error) {
	return q.resultsReader(ctx, pattern, resultAckWait)
}

func (q *Queue) resultsReader(ctx context.Context, pattern string, ackWait time.Duration) (*Reader, error) {
	r, err := q.newReader(ctx, q.results, jetstream.ConsumerConfig{
		Durable: resultsConsumer(pattern), FilterSubject: q.results.prefix + pattern,
		AckWait: ackWait, MaxAckPending: -1, InactiveThreshold: abandonedAfter,
	})
	if hasCode(err, codeFilterOverlaps) {
		return nil, fmt.Errorf("another client is already taking the results tagged %q: %w", pattern, err)
	}
	return r, err
}

func resultsConsumer(pattern string) string {
	return fmt.Sprintf("results_%.12x", sha256.Sum256([]byte(pattern)))
}

// OwnResults is Results for a pattern that no other reader has. When deliveries may have
// been lost, it replaces its consumer, and so gets them again without waiting for their AckWait.
func (q *Queue) OwnResults(ctx context.Context, pattern string) (*Reader, error) {
	r, err := q.resultsReader(ctx, pattern, ownResultAckWait)
	if err == nil {
		r.ownsConsumer = true
	}
	return r, err
}

// errConsumerLimit passes when another client ends, or a minute after one was killed.
var errConsumerLimit = errors.New("each client needs a consumer, and the account's max_consumers are all in use; raise it, or use more queues")

// attach looks the reader's stream and consumer up, and creates what is missing.
func (r *Reader) attach(ctx context.Context) error {
	if err := r.queue.ensure(ctx, r.stream); err != nil {
		return err
	}
	q, name := r.queue, r.config.Durable
	if r.ownsConsumer && r.mayHaveLostMessages {
		err := q.request(ctx, func(ctx context.Context) error { return q.js.DeleteConsumer(ctx, r.stream.name, name) })
		if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return fmt.Errorf("consumer %s of %s: %w", name, r.stream.name, err)
		}
		r.mayHaveLostMessages = false
	}
	info, err := q.consumerInfo(ctx, r.stream, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		err = q.request(ctx, func(ctx context.Context) error {
			created, err := q.js.CreateConsumer(ctx, r.stream.name, r.config)
			if err == nil {
				info = created.CachedInfo()
			}
			return err
		})
		if errors.Is(err, jetstream.ErrConsumerExists) {
			info, err = q.consumerInfo(ctx, r.stream, name) // someone else was faster
		}
		if r.stream == q.results && hasCode(err, codeTooManyConsumers) {
			err = errConsumerLimit
		}
	}
	if err == nil && r.stream == q.jobs {
		err = q.addFilter(ctx, info.Config)
	}
	if err != nil {
		return fmt.Errorf("consumer %s of %s: %w", r.config.Durable, r.stream.name, err)
	}
	r.ackWait.Store(int64(info.Config.AckWait))
	r.maxBatch.Store(int64(info.Config.MaxRequestBatch))
	return nil
}

// AckWait returns how long the server waits for a sign of life before it delivers a message again.
func (r *Reader) AckWait() time.Duration { return time.Duration(r.ackWait.Load()) }

// Unread counts the messages that are stored for this reader or on their way to it.
func (r *Reader) Unread(ctx context.Context) (int, error) {
	info, err := r.queue.consumerInfo(ctx, r.stream, r.config.Durable)
	if err != nil {
		return 0, err
	}
	return int(info.NumPending) + info.NumAckPending, nil
}

// Release closes a reader of results and removes its consumer, which frees its
// tags for others. If the server cannot be reached, the consumer expires by itself.
func (r *Reader) Release() {
	r.Close()
	_ = r.queue.tryBriefly(func(ctx context.Context) error {
		// The server applies acknowledgements in the background, and drops those still waiting when
		// the consumer is deleted. It applies them in order, so send one more and wait for its answer.
		if r.lastReply != "" {
			_, _ = r.queue.conn.RequestWithContext(ctx, r.lastReply, []byte("+WPI"))
		}
		return r.queue.js.DeleteConsumer(ctx, r.stream.name, r.config.Durable)
	})
}

func (q *Queue) consumerInfo(ctx context.Context, s *stream, name string) (info *jetstream.ConsumerInfo, err error) {
	err = q.request(ctx, func(ctx context.Context) error {
		c, err := q.js.Consumer(ctx, s.name, name)
		if err == nil {
			info = c.CachedInfo()
		}
		return err
	})
	return info, err
}
