package queue

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// requestTimeout is how long the server may take over one request. During a leader change it never answers.
	requestTimeout = 2 * time.Second
	// lateAfter is when a request's sender starts to find out whether the link or the server is holding it up.
	lateAfter = 500 * time.Millisecond
	// noDeadline stands for none. Without a deadline, the client would set one of 5 s.
	noDeadline = 24 * time.Hour
)

var errNoAnswer = errors.New("the server has not answered")

// request calls f, which sends a request and waits for its answer. It gives up with
// nats.ErrTimeout once the server has had requestTimeout to answer. Time on the link does
// not count. If it did, a slow link would carry every large message over and over.
func (q *Queue) request(ctx context.Context, f func(context.Context) error) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	ctx, cancel := context.WithTimeout(ctx, noDeadline)
	defer cancel()
	late := time.AfterFunc(lateAfter, func() {
		q.outwait(ctx, requestTimeout-lateAfter)
		giveUp(errNoAnswer)
	})
	defer late.Stop()

	err := f(ctx)
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), errNoAnswer) {
		return nats.ErrTimeout
	}
	return err
}

// withGrace returns a context that ends a moment after ctx, so that a server that is well can still answer.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(lateAfter, cancel) })
	return graceful, func() {
		stop()
		cancel()
	}
}

// ask is request for a call of JetStream's client that takes one argument and returns a value.
func ask[A, V any](ctx context.Context, q *Queue, argument A, call func(context.Context, A) (V, error)) (value V, err error) {
	err = q.request(ctx, func(ctx context.Context) (err error) {
		value, err = call(ctx, argument)
		return err
	})
	return value, err
}

// outwait waits until the server has read all that was sent, then for serverTime, and then until all
// that the server has sent meanwhile has arrived. It returns early if the connection is lost. ctx needs a deadline.
//
// A connection keeps its order, so the answer to a ping comes after everything that was ahead of it, both ways.
func (q *Queue) outwait(ctx context.Context, serverTime time.Duration) {
	if !q.conn.IsConnected() || q.conn.FlushWithContext(ctx) != nil || pause(ctx, serverTime) != nil {
		return
	}
	if q.conn.IsConnected() {
		_ = q.conn.FlushWithContext(ctx) // if it fails, no answer will come either
	}
}
