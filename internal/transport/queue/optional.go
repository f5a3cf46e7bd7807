package queue

// Calls and offers are optional: a server's permissions may be older than they are. The
// server reports a denial only as a line on the connection, so this file asks, and waits for that line.

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrNobodyListens means that no client is subscribed to a subject.
var ErrNobodyListens = nats.ErrNoResponders

// isOptional reports whether fftq can do without a subject.
func isOptional(subject string) bool {
	if strings.HasPrefix(apiRequest(subject), newFileRequest) {
		return true
	}
	return strings.HasPrefix(subject, callPrefix) || strings.HasPrefix(subject, offersPrefix) || isAboutBatches(subject)
}

// deniedDuring calls send, and returns the server's denial of the subject if there is one.
func (q *Queue) deniedDuring(ctx context.Context, subject string, send func() error) error {
	return q.retry(ctx, func() error { return q.trySubject(ctx, subject, send) })
}

// errDenialUnknown is worth another try.
var errDenialUnknown = errors.New("another error on the connection may have hidden a denial")

// trySubject is one try of deniedDuring. A connection keeps only its last error, so tries take turns.
func (q *Queue) trySubject(ctx context.Context, subject string, send func() error) error {
	q.trials.mu.Lock()
	defer q.trials.mu.Unlock()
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
	if denial := lastDenial(q.conn, before); denial != nil && denial.isOf(subject) {
		q.trials.lastDenial = denial.violation
		return denial
	}
	if q.conn.LastError() != before { //nolint:errorlint // each error is a new value
		return errDenialUnknown
	}
	return nil
}

// subjectTrials keeps the denials that trySubject provokes from being blamed on other requests.
type subjectTrials struct {
	mu         sync.Mutex // is held during a try
	lastDenial error      // as the connection reported it
}

// provoked reports whether a denial was trySubject's. It waits for a try that is under way.
func (t *subjectTrials) provoked(denial *denialError) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return denial.violation == t.lastDenial //nolint:errorlint // each denial is a new value
}

// askOptional makes one request to JetStream's API that the user may lack the permission for, and decodes the answer
// into answer, unless that is nil. A denial comes back at once, where the client's own calls would wait for a time-out.
func (q *Queue) askOptional(ctx context.Context, request string, body []byte, answer any) error {
	inbox, err := q.conn.SubscribeSync(q.conn.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }() // it fails only on a closed connection

	subject := q.apiSubject(request)
	err = q.trySubject(ctx, subject, func() error { return q.conn.PublishRequest(subject, inbox.Subject, body) })
	if err != nil && !errors.Is(err, errDenialUnknown) {
		return err
	}
	var reply *nats.Msg
	err = q.request(ctx, func(ctx context.Context) (err error) {
		reply, err = inbox.NextMsgWithContext(ctx)
		return err
	})
	if err != nil {
		return err
	}
	var outcome struct{ Error *jetstream.APIError }
	if err := json.Unmarshal(reply.Data, &outcome); err != nil {
		return err
	}
	if outcome.Error != nil {
		return outcome.Error
	}
	if answer == nil {
		return nil
	}
	return json.Unmarshal(reply.Data, answer)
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
