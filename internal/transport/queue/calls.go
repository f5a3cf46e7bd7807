package queue

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go"
)

const (
	callPrefix = "fft.call."
	// callGroup is the NATS queue group in which workers subscribe, so that one of them gets each call.
	callGroup = "workers"
)

// Call sends a job to one worker as a request, and returns the reply. It stores nothing, and tries only once.
// bytes is the larger of the job and its result. The error is ErrNobodyListens, ErrDenied, or why no reply came.
func (q *Queue) Call(ctx context.Context, job []byte, bytes int) (result []byte, err error) {
	slot, err := q.calling.Acquire(ctx, bytes)
	if err != nil {
		return nil, err
	}
	defer slot.Cancel()
	if !q.conn.IsConnected() {
		return nil, nats.ErrDisconnected
	}
	if err := q.mayCall.check(ctx, q, callPrefix+q.Name); err != nil {
		return nil, err
	}
	err = q.request(ctx, func(ctx context.Context) error {
		reply, err := q.conn.RequestWithContext(ctx, callPrefix+q.Name, job)
		if err == nil {
			result = reply.Data
		}
		return err
	})
	if err == nil {
		slot.Done()
	}
	return result, err
}

// IncomingCall is a call that a worker has received.
type IncomingCall struct {
	Job []byte

	message *nats.Msg
}

// Reply sends the result. If it is lost, the caller stores the job.
func (c IncomingCall) Reply(result []byte) { _ = c.message.Respond(result) }

// ServeCalls passes the queue's calls to handle, one at a time, until stop is called. The error may be ErrDenied.
func (q *Queue) ServeCalls(ctx context.Context, handle func(IncomingCall)) (stop func(), err error) {
	return q.subscribe(ctx, callPrefix+q.Name, callGroup, func(m *nats.Msg) {
		// The caller chooses the reply's subject, and the worker may publish where the caller may not.
		isOurs := strings.HasPrefix(m.Reply, "fft.") || strings.HasPrefix(m.Reply, "$")
		if m.Reply != "" && !isOurs {
			handle(IncomingCall{Job: m.Data, message: m})
		}
	})
}
