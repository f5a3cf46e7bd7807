package queue

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Message is one delivery of a stored job or result.
type Message struct {
	Data    []byte
	Tag     string
	Key     string // equal only for deliveries of one stored message
	Arrived time.Time
	// Deliveries is how often the consumer has delivered it. It is 0 if it was taken out of order.
	Deliveries int
	// Attempt is 1, plus the earlier deliveries that may have started it. For a job, see ReadMarks.
	Attempt int

	delivery *nats.Msg // nil if it was taken out of order
	picker   *Picker   // nil unless it was
	reader   *Reader
	sequence uint64    // its position in the stream
	stored   time.Time // when the stream took it

	claim      claim
	holdsClaim atomic.Bool
}

func (r *Reader) newMessage(data []byte, tag string, sequence uint64, stored time.Time) *Message {
	return &Message{
		Data: data,
		Tag:  tag,
		// The key includes the time, because a stream that is created again counts from 1 again.
		Key:      fmt.Sprintf("%s.%d.%d", r.queue.Name, sequence, stored.UnixNano()),
		Arrived:  time.Now(),
		reader:   r,
		sequence: sequence,
		stored:   stored,
	}
}

// Token returns a hash of the key that can be one token of a subject.
func (m *Message) Token() string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(m.Key))) }

// InProgress puts off the next delivery by another AckWait. If this is lost, at worst the message is handled twice.
func (m *Message) InProgress() {
	if m.holdsClaim.Load() {
		m.reader.queue.sendMark(m.newClaimMark())
	}
	if !m.IsOutOfOrder() {
		_ = m.delivery.InProgress()
	}
}

// Nak hands the message back. If this is lost, the message comes again after AckWait.
func (m *Message) Nak() {
	if m.holdsClaim.Load() {
		_ = m.reader.queue.tryBriefly(func(ctx context.Context) error {
			m.releaseClaim(ctx)
			return ctx.Err()
		})
	}
	if !m.IsOutOfOrder() {
		_ = m.delivery.Nak()
	}
}

// Ack removes the message. If this is lost, the message comes again.
func (m *Message) Ack(ctx context.Context) {
	if m.claim.hasMarks { // they must outlast the job, or another worker could take it again
		m.AckAndConfirm(ctx)
	} else if m.isSafeToAck(ctx) {
		_ = m.delivery.Ack()
	}
}

// AckAndConfirm is like Ack, and reports whether the server has confirmed it.
func (m *Message) AckAndConfirm(ctx context.Context) bool {
	ctx, cancel := withGrace(ctx) // the job has its result, so even a worker that has just failed should remove it
	defer cancel()
	isRemoved := m.isSafeToAck(ctx) && m.remove(ctx)
	if isRemoved {
		m.removeMarks(ctx)
	} else {
		m.releaseClaim(ctx)
	}
	return isRemoved
}

func (m *Message) remove(ctx context.Context) bool {
	if m.IsOutOfOrder() {
		return m.picker.remove(ctx, m)
	}
	confirm := func(ctx context.Context) error { return m.delivery.AckSync(nats.Context(ctx)) }
	return m.reader.queue.request(ctx, confirm) == nil
}

// isSafeToAck reports whether an acknowledgement would reach this message. It names only a position
// in the stream, so in a stream that was deleted and created again it would remove someone else's job.
func (m *Message) isSafeToAck(ctx context.Context) bool {
	if !m.reader.queue.conn.IsConnected() {
		return false // the client would send it later, to whatever server it then finds
	}
	isRecent := time.Since(m.Arrived) < streamTrustedFor
	if isRecent && !m.reader.disruptedSince(m.Arrived.Add(-streamTrustedFor)) {
		return true
	}
	// Gone downloads the payload again, so call it only if the stream may be new.
	found, _ := m.reader.queue.lookUp(ctx, m.reader.stream)
	if found != nil && found.CachedInfo().Created.Before(m.stored) {
		return true
	}
	return !m.Gone(ctx)
}

// Gone reports whether the server says that the message is no longer stored. A replica that is behind may say so wrongly.
func (m *Message) Gone(ctx context.Context) bool {
	var found *jetstream.RawStreamMsg
	err := m.reader.queue.request(ctx, func(ctx context.Context) (err error) {
		found, err = m.reader.stream.state.Load().handle.GetMsg(ctx, m.sequence)
		return err
	})
	if err != nil {
		return errors.Is(err, jetstream.ErrMsgNotFound)
	}
	return !found.Time.Equal(m.stored)
}

// streamTrustedFor is how long a stream is taken to be the same one, if there is no disruption.
const streamTrustedFor = time.Second

// noteDisruption records an event during which the reader's stream may have been deleted and created again.
func (r *Reader) noteDisruption() { r.lastDisruption.Store(new(time.Now())) }

// disruptedSince reports whether there was a disruption after t. A reconnection counts as one when it is noticed.
func (r *Reader) disruptedSince(t time.Time) bool {
	reconnects := r.queue.conn.Stats().Reconnects
	if reconnects != r.reconnects.Load() {
		r.noteDisruption()
		r.reconnects.Store(reconnects)
	}
	last := r.lastDisruption.Load()
	return last != nil && last.After(t)
}
