package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// MaxPull is the most messages that a caller of Next may have room for.
	MaxPull = 256

	pullExpiry = time.Second
	// A server cuts a client off when 64 MiB are waiting for it.
	maxPulledBytes = 32 << 20
)

// Reader pulls from a consumer no more messages than its caller has room for.
//
// The client's Consume and Messages prefetch, and the acknowledgement timers run
// while messages wait there unseen. Its Fetch loses what is in flight when it is
// cancelled, and cannot be topped up. So Reader sends the pull requests itself.
type Reader struct {
	queue   *Queue
	stream  *stream
	config  jetstream.ConsumerConfig
	ackWait atomic.Int64

	doubted    atomic.Pointer[time.Time]
	reconnects atomic.Uint64 // of the connection, when last looked at

	arrivals chan *nats.Msg
	pulls    [4]pull
	largest  int  // of the recent messages
	suspect  bool // the consumer may be gone
	timer    *time.Timer

	lastReply string // where the newest message is acknowledged
}

// pull is an inbox with at most one request open, so that what it still owes is known.
type pull struct {
	inbox     *nats.Subscription
	owed      int
	deadline  time.Time
	lastError error // the connection's, before the request
}

func (q *Queue) newReader(ctx context.Context, s *stream, config jetstream.ConsumerConfig) (*Reader, error) {
	config.AckPolicy = jetstream.AckExplicitPolicy
	r := &Reader{
		queue: q, stream: s, config: config, arrivals: make(chan *nats.Msg, 4*MaxPull),
		largest: s.current.Load().maxMessage, timer: time.NewTimer(pullExpiry),
	}
	if err := q.retry(ctx, func() error { return r.attach(ctx) }); err != nil {
		return nil, err
	}
	for i := range r.pulls {
		var err error
		if r.pulls[i].inbox, err = q.conn.ChanSubscribe(q.conn.NewInbox(), r.arrivals); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Next returns the next message, or nil after a while or when wake has a value.
// room is how many more messages the caller could take now.
func (r *Reader) Next(ctx context.Context, room int, wake <-chan struct{}) (*Message, error) {
	if len(r.arrivals) == 0 {
		if err := r.recover(ctx); err != nil {
			return nil, err
		}
	}
	r.ask(room)
	r.timer.Reset(pullExpiry / 4)
	defer func(start time.Time) {
		if time.Since(start) > trustedFor { // the process was frozen, and what arrives next may be old
			r.doubt()
		}
	}(time.Now())
	select {
	case m := <-r.arrivals:
		return r.arrived(m), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-wake:
	case <-r.timer.C:
	}
	return nil, nil
}

// recover gives up requests that a dead server took with it, and brings back a consumer that is gone.
func (r *Reader) recover(ctx context.Context) error {
	now := time.Now()
	for i := range r.pulls {
		if p := &r.pulls[i]; p.owed > 0 && now.After(p.deadline) {
			p.owed, r.suspect = 0, true
			r.doubt()
			if denial := DenialSince(r.queue.conn, p.lastError); denial != nil && strings.Contains(denial.Error(), "MSG.NEXT") {
				return denial
			}
		}
	}
	switch conn := r.queue.conn; {
	case conn.IsClosed():
		return errors.Join(nats.ErrConnectionClosed, conn.LastError())
	case !r.suspect || !conn.IsConnected():
		return nil
	}
	err := r.queue.unlessDenied(func() error { return r.attach(ctx) })
	if r.suspect = err != nil; err == nil || ctx.Err() != nil || passes(err) {
		return nil
	}
	return err
}

func (r *Reader) ask(room int) {
	var idle *pull
	owed := 0
	for i := range r.pulls {
		if owed += r.pulls[i].owed; r.pulls[i].owed == 0 {
			idle = &r.pulls[i]
		}
	}
	more := min(room, MaxPull, max(2, maxPulledBytes/r.largest)) - owed
	if idle == nil || more < max(1, owed/2) || r.suspect || !r.queue.conn.IsConnected() {
		return
	}
	subject := jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + r.stream.name + "." + r.config.Durable
	request := fmt.Appendf(nil, `{"batch":%d,"expires":%d}`, more, pullExpiry)
	if idle.lastError = r.queue.conn.LastError(); r.queue.conn.PublishRequest(subject, idle.inbox.Subject, request) == nil {
		idle.owed, idle.deadline = more, time.Now().Add(pullExpiry+requestWait)
	}
}

// arrived accounts for what came to an inbox, and returns it unless it is a status.
func (r *Reader) arrived(m *nats.Msg) *Message {
	meta, err := m.Metadata()
	for i := range r.pulls {
		switch p := &r.pulls[i]; {
		case err != nil && p.inbox == m.Sub: // a status ends its request
			p.owed = 0
		case p.inbox == m.Sub:
			p.owed = max(0, p.owed-1)
			fallthrough
		case err == nil: // on a slow link, the other requests' messages wait behind this one
			p.deadline = time.Now().Add(pullExpiry + requestWait)
		}
	}
	if err != nil {
		if m.Header.Get("Status") != "408" { // expired
			r.suspect = true
			r.doubt()
		}
		return nil
	}
	r.largest, r.lastReply = max(len(m.Data), r.largest/2, 1), m.Reply
	return &Message{
		Msg: m, Tag: strings.TrimPrefix(m.Subject, r.stream.prefix), Attempt: int(meta.NumDelivered),
		reader: r, sequence: meta.Sequence.Stream, stored: meta.Timestamp, Arrived: time.Now(),
		// A stream that is created again counts from 1 again, hence the time.
		Key: fmt.Sprintf("%s.%d.%d", r.queue.Name, meta.Sequence.Stream, meta.Timestamp.UnixNano()),
	}
}

// Close stops pulling, and hands back the messages that were on their way.
func (r *Reader) Close() {
	for i := range r.pulls {
		_ = r.pulls[i].inbox.Drain() // fails only on a closed connection
	}
	r.queue.Flush()
	for len(r.arrivals) > 0 {
		if m := r.arrived(<-r.arrivals); m != nil {
			_ = m.Nak() // if this is lost, the message comes back after AckWait
		}
	}
}

// Flush waits briefly until the server has read all that was sent, such as acknowledgements.
func (q *Queue) Flush() {
	_ = q.onTheWayOut(q.conn.FlushWithContext) // what is lost is delivered again
}
