package queue

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"
)

const offersPrefix = "fft.offers."

// Offer publishes a worker's offer of a direct transfer to the producer of a tag. Producers do not reply, so
// it returns nil once ctx ends. It returns ErrNobodyListens at once if the producer is gone, or else ErrDenied.
func (q *Queue) Offer(ctx context.Context, tag string, offer []byte) error {
	subject := offersPrefix + q.Name + "." + tag
	if !q.conn.IsConnected() {
		<-ctx.Done()
		return nil
	}
	err := q.mayOffer.check(ctx, q, subject)
	if err == nil {
		_, err = q.conn.RequestWithContext(ctx, subject, offer)
	}
	if errors.Is(err, ErrNobodyListens) || errors.Is(err, ErrDenied) {
		return err
	}
	<-ctx.Done()
	return nil
}

// IsEncrypted reports whether the connection uses TLS. While it is down, the safe answer is yes.
func (q *Queue) IsEncrypted() bool {
	_, err := q.conn.TLSConnectionState()
	return !errors.Is(err, nats.ErrConnectionNotTLS) || strings.HasPrefix(q.conn.ConnectedUrl(), "wss:")
}

// ReceiveOffers passes the offers for tags that match a pattern to handle, until stop is called. The error may be ErrDenied.
func (q *Queue) ReceiveOffers(ctx context.Context, pattern string, handle func(tag string, offer []byte)) (stop func(), err error) {
	prefix := offersPrefix + q.Name + "."
	return q.subscribe(ctx, prefix+pattern, "", func(m *nats.Msg) {
		handle(strings.TrimPrefix(m.Subject, prefix), m.Data)
	})
}
