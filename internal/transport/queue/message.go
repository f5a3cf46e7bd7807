package queue

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Message is a stored job or result. Of the methods that it embeds, Nak hands
// it back, and InProgress keeps it.
type Message struct {
	*nats.Msg
	Tag     string
	Key     string // equal only for deliveries of one stored message
	Attempt int
	Arrived time.Time

	reader   *Reader
	sequence uint64
	stored   time.Time
}

// Token stands for the key where one short token of a subject is needed.
func (m *Message) Token() string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(m.Key))) }

// Ack removes the message. If that is lost, the message comes again.
func (m *Message) Ack() {
	if !m.replaced() {
		_ = m.Msg.Ack()
	}
}

// AckSurely is Ack, and reports whether the server has confirmed it.
func (m *Message) AckSurely(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, requestWait)
	defer cancel()
	return !m.replaced() && m.AckSync(nats.Context(ctx)) == nil
}

// replaced reports whether the message may have left its place. An
// acknowledgement names only that place, and in a stream that was deleted
// and created again it would remove someone else's job.
func (m *Message) replaced() bool {
	if !m.reader.queue.conn.IsConnected() {
		return true // the client would send it later, to whatever server it then finds
	}
	// Looking costs as much as the delivery did, so it needs a reason.
	if time.Since(m.Arrived) < trustedFor && !m.reader.doubtedSince(m.Arrived.Add(-trustedFor)) {
		return false
	}
	return m.Gone()
}

// Gone reports whether the server says that the message is no longer stored. A replica that is behind may err.
func (m *Message) Gone() bool {
	ctx, cancel := context.WithTimeout(context.Background(), requestWait)
	defer cancel()
	now, err := m.reader.stream.current.Load().GetMsg(ctx, m.sequence)
	return errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && !now.Time.Equal(m.stored)
}

// trustedFor is how long a stream is taken to be the same one, with no sign to the contrary.
const trustedFor = time.Second

// doubt notes a sign that the reader's stream may be another by now.
func (r *Reader) doubt() { r.doubted.Store(new(time.Now())) }

func (r *Reader) doubtedSince(t time.Time) bool {
	if now := r.queue.conn.Stats().Reconnects; now != r.reconnects.Load() {
		r.doubt()
		r.reconnects.Store(now)
	}
	last := r.doubted.Load()
	return last != nil && last.After(t)
}
