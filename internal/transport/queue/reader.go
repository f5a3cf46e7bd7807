package queue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/transport/flow"
)

const (
	// MaxPull is the most messages that a Reader asks for at once.
	MaxPull = 256
	// maxPulledBytes bounds them in bytes, on the fastest link. A server cuts a client off when 64 MiB are waiting for it.
	maxPulledBytes = 32 << 20

	// pullRequest is the request's name in JetStream's API.
	pullRequest = "CONSUMER.MSG.NEXT"
	// statusExpired ends a pull request that has simply run out of time.
	statusExpired = "408"
	// statusHeartbeat says that a request is still open.
	statusHeartbeat = "100"
	// consumerDeleted describes one of the several statuses that share the number 409.
	consumerDeleted = "Consumer Deleted"
)

// Reader pulls from a consumer no more messages than its caller can take.
//
// The client's Consume and Messages prefetch, and the acknowledgement timers run
// while messages wait there unseen. Its Fetch loses what is in flight when it is
// cancelled, and cannot be topped up. So Reader sends the pull requests itself.
type Reader struct {
	queue    *Queue
	stream   *stream
	config   jetstream.ConsumerConfig
	ackWait  atomic.Int64 // a time.Duration
	maxBatch atomic.Int64 // the most messages that one pull may ask for, or 0 for no limit

	ownsConsumer bool // see OwnResults

	lastDisruption atomic.Pointer[time.Time] // see noteDisruption
	reconnects     atomic.Uint64             // the connection's count, when it was last looked at

	// The rest belongs to the goroutine that calls Next.
	arrivals     chan *nats.Msg // from all the inboxes
	pulls        [4]pull
	gauge        flow.Gauge // a server also cuts off a client to which one write takes over 10 s
	messageBytes int        // the size of the largest recent message
	mustAttach   bool       // the consumer may be gone
	timer        *time.Timer
	lastReply    string // where the newest message is acknowledged

	mayHaveLostMessages bool // some that the server has delivered may never arrive
}

func (q *Queue) newReader(ctx context.Context, s *stream, config jetstream.ConsumerConfig) (*Reader, error) {
	config.AckPolicy = jetstream.AckExplicitPolicy
	r := &Reader{
		queue:        q,
		stream:       s,
		config:       config,
		arrivals:     make(chan *nats.Msg, 4*MaxPull),
		gauge:        flow.Gauge{Limit: firstLinkBytes, MaxBytes: maxPulledBytes},
		messageBytes: s.state.Load().maxMessageBytes,
		timer:        time.NewTimer(signInterval),
	}
	if err := q.retry(ctx, func() error { return r.attach(ctx) }); err != nil {
		return nil, err
	}
	for i := range r.pulls {
		inbox, err := q.conn.ChanSubscribe(q.conn.NewInbox(), r.arrivals)
		if err != nil {
			return nil, err
		}
		r.pulls[i].inbox = inbox
	}
	return r, nil
}

// Next returns the next message. It returns nil if none comes for a while, or when wake has a value.
// capacity is how many more messages the caller could take now.
func (r *Reader) Next(ctx context.Context, capacity int, wake <-chan struct{}) (*Message, error) {
	if len(r.arrivals) == 0 {
		if err := r.dropLostPulls(); err != nil {
			return nil, err
		}
		if err := r.reattach(ctx); err != nil {
			return nil, err
		}
	}
	r.topUp(capacity)

	r.timer.Reset(signInterval / 4)
	start := time.Now()
	var message *Message
	var err error
	select {
	case m := <-r.arrivals:
		message = r.receive(m)
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-wake:
	case <-r.timer.C:
	}
	if time.Since(start) > streamTrustedFor { // the process was frozen, so what has arrived may be old
		r.noteDisruption()
	}
	return message, err
}

// dropLostPulls gives up the requests that the server never answered. It returns an error if they were denied.
func (r *Reader) dropLostPulls() error {
	for i := range r.pulls {
		p := &r.pulls[i]
		if !p.isLost(r.queue) || len(r.arrivals) > 0 {
			continue
		}
		p.end()
		r.gauge.Limit = firstLinkBytes // the server may have cut this client off, or the link may be another
		r.mayHaveLostMessages = true
		r.mustAttach = true
		r.noteDisruption()
		denial, denied := errors.AsType[*denialError](DenialSince(r.queue.conn, p.errorBefore))
		if denied && denial.isRequest(pullRequest) {
			return denial
		}
	}
	return nil
}

// reattach brings back a consumer that may be gone. It returns only errors that another try would not cure.
func (r *Reader) reattach(ctx context.Context) error {
	conn := r.queue.conn
	if conn.IsClosed() {
		return errors.Join(nats.ErrConnectionClosed, conn.LastError())
	}
	if !r.mustAttach || !conn.IsConnected() {
		return nil
	}
	err := r.queue.detectDenial(func() error { return r.attach(ctx) })
	r.mustAttach = err != nil
	if err == nil || ctx.Err() != nil || isRetryable(err) {
		return nil
	}
	return err
}

// topUp sends a pull request if the caller could take many more messages than are on their way.
func (r *Reader) topUp(capacity int) {
	var idle *pull
	outstanding := 0
	for i := range r.pulls {
		p := &r.pulls[i]
		outstanding += p.outstanding
		if p.outstanding == 0 {
			idle = p
		}
	}
	onLink := max(minOnLink, r.gauge.Limit/r.messageBytes)
	if r.readsResults() && onLink == minOnLink {
		// The link is slow. This request waits behind the jobs that are being sent, whose results must not wait for it.
		onLink += min(r.queue.uploading.InFlight()/(r.messageBytes*3/4+1), minOnLink)
	}
	wanted := min(capacity, MaxPull, onLink)
	more := wanted - outstanding
	worthARequest := more >= max(1, outstanding/2)
	conn := r.queue.conn
	if idle == nil || !worthARequest || r.mustAttach || !conn.IsConnected() {
		return
	}
	if limit := int(r.maxBatch.Load()); limit > 0 {
		more = min(more, limit)
	}
	subject := r.queue.apiSubject(pullRequest + "." + r.stream.name + "." + r.config.Durable)
	request := pullRequestFor(more, r.readsResults())
	idle.errorBefore = conn.LastError()
	idle.reconnects = conn.Stats().Reconnects
	if err := conn.PublishRequest(subject, idle.inbox.Subject, request); err == nil { // or else the next call tries again
		idle.outstanding = more
		idle.noteSign()
		idle.sent = r.gauge.Mark(time.Now())
	}
}

func (r *Reader) readsResults() bool { return r.stream == r.queue.results }

// receive counts what came to an inbox, and returns it. It returns nil for a status, which is not a stored message.
func (r *Reader) receive(m *nats.Msg) *Message {
	meta, err := m.Metadata()
	if err != nil {
		r.receiveStatus(m)
		return nil
	}
	for i := range r.pulls {
		p := &r.pulls[i]
		if p.inbox != m.Sub || p.outstanding == 0 {
			continue
		}
		r.gauge.Record(p.sent, len(m.Data), time.Now(), flow.Target)
		p.outstanding--
		p.noteSign()
	}
	r.messageBytes = max(len(m.Data), r.messageBytes/2, 1)
	r.lastReply = m.Reply
	message := r.newMessage(m.Data, strings.TrimPrefix(m.Subject, r.stream.prefix), meta.Sequence.Stream, meta.Timestamp)
	message.delivery = m
	message.Deliveries = int(meta.NumDelivered)
	message.Attempt = message.Deliveries
	message.claim.isUntouched = message.Deliveries == 1
	return message
}

// receiveStatus ends the request that the status answers, unless it is a heartbeat.
func (r *Reader) receiveStatus(m *nats.Msg) {
	i := slices.IndexFunc(r.pulls[:], func(p pull) bool { return p.inbox == m.Sub })
	if m.Header.Get("Status") == statusHeartbeat {
		r.pulls[i].noteSign()
		return
	}
	r.pulls[i].end()
	if m.Header.Get("Status") != statusExpired {
		if m.Header.Get("Description") != consumerDeleted {
			r.mayHaveLostMessages = true
		}
		r.mustAttach = true
		r.noteDisruption()
	}
}

// Close stops pulling, and hands back the messages that were on their way.
func (r *Reader) Close() {
	for i := range r.pulls {
		r.pulls[i].end()
		_ = r.pulls[i].inbox.Drain() // fails only on a closed connection
	}
	r.queue.Flush()
	var puttingOff sync.WaitGroup
	defer puttingOff.Wait()
	for len(r.arrivals) > 0 {
		m := r.receive(<-r.arrivals)
		switch {
		case m == nil:
		case r.readsResults():
			m.Nak()
		default:
			puttingOff.Go(func() { m.PutOff(0) })
		}
	}
}

// Flush waits briefly until the server has read all that was sent, such as acknowledgements.
func (q *Queue) Flush() {
	_ = q.tryBriefly(q.conn.FlushWithContext) // what is lost is delivered again
}
