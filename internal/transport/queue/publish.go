package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// Envelope is more than a job or a result needs beside its samples, its
	// metrics and its meta: the other keys, and the headers.
	Envelope = 2 << 10

	// maxSendingBytes keeps the link busy without flooding the server.
	maxSendingBytes = 16 << 20
	headerBytes     = 256
)

// ErrTooLarge means that a message can never be stored.
var ErrTooLarge = errors.New("the message is too large for the queue")

// PublishJob returns once the job is stored. Repeats of one id are stored once.
func (q *Queue) PublishJob(ctx context.Context, tag, id string, data []byte) error {
	_, err := q.publish(ctx, q.jobs, tag, id, data, 0)
	return err
}

// PublishResult returns once the result is stored, for as long as keep. It
// reports whether the server is known to have kept another worker's instead.
func (q *Queue) PublishResult(ctx context.Context, tag, key string, data []byte, keep time.Duration) (dropped bool, err error) {
	return q.publish(ctx, q.results, tag, key, data, keep)
}

func (q *Queue) publish(ctx context.Context, s *stream, tag, id string, data []byte, keep time.Duration) (dropped bool, err error) {
	tries := 0
	err = q.retry(ctx, func() error {
		tries++
		dropped, err = q.publishOnce(ctx, s, tag, id, data, keep)
		return err
	})
	return dropped && tries == 1, err // a later try may only repeat an earlier one
}

func (q *Queue) publishOnce(ctx context.Context, s *stream, tag, id string, data []byte, keep time.Duration) (repeat bool, err error) {
	state := s.current.Load()
	// The server gives one error for "full" and for "never fits".
	if len(data)+headerBytes > state.maxMessage {
		return false, fmt.Errorf("%w: it has %d bytes, and %s takes %d", ErrTooLarge, len(data), s.name, state.maxMessage-headerBytes)
	}
	options := []jetstream.PublishOpt{jetstream.WithMsgID(id), jetstream.WithRetryAttempts(0)}
	if keep > 0 && state.lifetimes {
		options = append(options, jetstream.WithMsgTTL(keep))
	}
	repeat, err = q.send(ctx, &nats.Msg{Subject: s.prefix + tag, Data: data}, options)
	if err == nil || ctx.Err() != nil {
		return repeat, err
	}
	// The stream may be gone, or have come back with other settings.
	if lookupErr := q.ensure(ctx, s); lookupErr != nil {
		return false, lookupErr
	}
	if now := s.current.Load(); now.lifetimes != state.lifetimes || now.maxMessage != state.maxMessage {
		return false, jetstream.ErrNoStreamResponse
	}
	return false, fmt.Errorf("publishing to %s: %w", s.name, err)
}

// send publishes once. Its time-out follows the link's speed, or else a slow
// link would carry each message over and over.
func (q *Queue) send(ctx context.Context, m *nats.Msg, options []jetstream.PublishOpt) (repeat bool, err error) {
	weight := int64(min(len(m.Data), maxSendingBytes))
	if err := q.sending.Acquire(ctx, weight); err != nil {
		return false, err
	}
	defer q.sending.Release(weight)
	if !q.conn.IsConnected() {
		return false, nats.ErrDisconnected
	}
	// A purge can overtake a message that is on its way into a stream. So a caller
	// that gives up, and may Withdraw next, still waits a little for the answer.
	waiting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Duration(q.patience.Load()))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(requestWait, cancel) })()
	start := time.Now()
	ack, err := q.js.PublishMsg(waiting, m, options...)
	q.patience.Store(int64(min(max(2*time.Since(start), requestWait), time.Minute)))
	return err == nil && ack.Duplicate, err
}
