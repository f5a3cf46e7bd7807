package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/transport/flow"
)

const (
	// Envelope is more than a job or a result needs beside its samples, its
	// metrics and its meta: the other keys, and the headers.
	Envelope = 2 << 10

	// headerBytes is more than the headers of a message need.
	headerBytes = 256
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
func (q *Queue) PublishResult(ctx context.Context, tag, key string, data []byte, keep time.Duration) (isRepeat bool, err error) {
	return q.publish(ctx, q.results, tag, key, data, keep)
}

func (q *Queue) publish(ctx context.Context, s *stream, tag, id string, data []byte, keep time.Duration) (isRepeat bool, err error) {
	tries := 0
	err = q.retry(ctx, func() error {
		tries++
		isRepeat, err = q.publishOnce(ctx, s, tag, id, data, keep)
		return err
	})
	// A later try may only have repeated an earlier one whose answer was lost.
	return isRepeat && tries == 1, err
}

func (q *Queue) publishOnce(ctx context.Context, s *stream, tag, id string, data []byte, keep time.Duration) (isRepeat bool, err error) {
	state := s.state.Load()
	// The server gives one error for "full" and for "never fits", so compare the sizes here.
	if len(data)+headerBytes > state.maxMessageBytes {
		return false, fmt.Errorf("%w: it has %d bytes, and %s takes %d", ErrTooLarge, len(data), s.name, state.maxMessageBytes-headerBytes)
	}
	options := []jetstream.PublishOpt{jetstream.WithMsgID(id), jetstream.WithRetryAttempts(0)}
	if keep > 0 && state.allowsTTL {
		options = append(options, jetstream.WithMsgTTL(keep))
	}
	isRepeat, err = q.send(ctx, q.windowFor(s), &nats.Msg{Subject: s.prefix + tag, Data: data}, options)
	if err == nil || ctx.Err() != nil {
		return isRepeat, err
	}
	// The stream may be gone, or have come back with other settings.
	if lookupErr := q.ensure(ctx, s); lookupErr != nil {
		return false, lookupErr
	}
	now := s.state.Load()
	if now.allowsTTL != state.allowsTTL || now.maxMessageBytes != state.maxMessageBytes {
		return false, jetstream.ErrNoStreamResponse // retryable, so the message is sent again under the new settings
	}
	if errors.Is(err, nats.ErrTimeout) && now.replicas <= 1 { // a stream that cannot write does not answer
		err = cmp.Or(q.checkWrites(ctx, s), err)
	}
	return false, fmt.Errorf("publishing to %s: %w", s.name, err)
}

func (q *Queue) windowFor(s *stream) *flow.Window {
	if s == q.jobs || s == q.Inputs.stream {
		return q.uploading
	}
	return q.answering
}

// send publishes once, when the link has space.
func (q *Queue) send(ctx context.Context, window *flow.Window, m *nats.Msg, options []jetstream.PublishOpt) (isRepeat bool, err error) {
	slot, err := window.Acquire(ctx, len(m.Data))
	if err != nil {
		return false, err
	}
	defer slot.Cancel()
	if !q.conn.IsConnected() {
		return false, nats.ErrDisconnected
	}
	// A purge can overtake a message that is on its way into a stream. So a caller
	// that gives up, and may Withdraw next, still waits a little for the answer.
	waiting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(requestTimeout, cancel) })
	defer stop()

	err = q.request(waiting, func(ctx context.Context) error {
		ack, err := q.js.PublishMsg(ctx, m, options...)
		isRepeat = err == nil && ack.Duplicate
		return err
	})
	slot.Done() // a failure's time counts too: after a time-out, the link may be another
	return isRepeat, err
}
