package queue

// Calls and offers are optional: a server's permissions may be older than they are. The
// server reports a denial only as a line on the connection, so this file asks, and waits for that line.

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// ErrNobodyListens means that no client is subscribed to a subject.
var ErrNobodyListens = nats.ErrNoResponders

// isOptional reports whether fftq can do without a subject.
func isOptional(subject string) bool {
	return strings.HasPrefix(subject, callPrefix) || strings.HasPrefix(subject, offersPrefix)
}

// deniedDuring calls send, and returns the server's denial of the subject if there is one.
func (q *Queue) deniedDuring(ctx context.Context, subject string, send func() error) error {
	return q.retry(ctx, func() error {
		if !q.conn.IsConnected() {
			return nats.ErrDisconnected
		}
		before := q.conn.LastError()
		if err := send(); err != nil {
			return err
		}
		// A denial comes before the answer to a later ping.
		if err := q.request(ctx, q.conn.FlushWithContext); err != nil {
			return errors.Join(nats.ErrDisconnected, err)
		}
		if denial := lastDenial(q.conn, before); denial != nil && denial.subject == subject {
			return denial
		}
		return nil
	})
}

// subscribe subscribes to an optional subject. group may be "".
func (q *Queue) subscribe(ctx context.Context, subject, group string, handle nats.MsgHandler) (stop func(), err error) {
	var subscription *nats.Subscription
	stop = func() {
		if subscription != nil {
			_ = subscription.Drain() // it fails only on a closed connection
		}
	}
	err = q.deniedDuring(ctx, subject, func() (err error) {
		stop() // an earlier try's
		subscription, err = q.conn.QueueSubscribe(subject, group, handle)
		return err
	})
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// permission remembers whether this user may publish to an optional subject.
type permission struct {
	granted atomic.Bool

	mu       sync.Mutex
	denial   error
	deniedAt time.Time
}

// denialLasts is how long a denial is believed. Permissions can be changed while a server runs.
const denialLasts = time.Minute

// check returns nil if the user may publish. It finds out by an empty message, which receivers ignore.
func (p *permission) check(ctx context.Context, q *Queue, subject string) error {
	if p.granted.Load() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.granted.Load() {
		return nil
	}
	if p.denial != nil && time.Since(p.deniedAt) < denialLasts {
		return p.denial
	}
	err := q.deniedDuring(ctx, subject, func() error { return q.conn.Publish(subject, nil) })
	if errors.Is(err, ErrDenied) {
		p.denial = err
		p.deniedAt = time.Now()
	}
	p.granted.Store(err == nil)
	return err
}
