package queue

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go"
)

// A roll call asks whether a queue has a worker. Its consumer cannot say: a busy worker asks for no jobs, like a dead one.
const rollCallPrefix = "fft.workers."

// CallRoll returns nil if a worker answers. The error is ErrNobodyListens, ErrDenied, or why no answer came.
// Workers of 0.1.0 do not listen.
func (q *Queue) CallRoll(ctx context.Context) error {
	subject := rollCallPrefix + q.Name
	if err := q.mayRequest(ctx, subject); err != nil {
		return err
	}
	return q.request(ctx, func(ctx context.Context) error {
		_, err := q.conn.RequestWithContext(ctx, subject, nil)
		return err
	})
}

// answerRollCalls answers until stop is called. Every worker does, so that a frozen one cannot hide the others.
func (q *Queue) answerRollCalls(ctx context.Context) (stop func(), err error) {
	return q.subscribe(ctx, rollCallPrefix+q.Name, "", func(m *nats.Msg) {
		// The caller chooses the reply's subject, and the worker may publish where the caller may not.
		isOurs := strings.HasPrefix(m.Reply, "fft.") || strings.HasPrefix(m.Reply, "$")
		if m.Reply != "" && !isOurs {
			_ = m.Respond(nil) // the caller will ask again
		}
	})
}
