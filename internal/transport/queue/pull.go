package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/transport/flow"
)

// signInterval is the longest that the server leaves an open pull request without a sign: a message, a heartbeat or its end.
const signInterval = time.Second

// pullRequestFor returns the request for so many messages.
//
// A worker's request is brief, because it cannot be taken back when the worker's jobs turn slow. A request for results
// stays open for long. On a slow link a new one would wait behind the jobs that are being sent, and the results with it.
func pullRequestFor(count int, isLong bool) []byte {
	if isLong {
		return fmt.Appendf(nil, `{"batch":%d,"expires":%d,"idle_heartbeat":%d}`, count, 30*time.Second, signInterval)
	}
	return fmt.Appendf(nil, `{"batch":%d,"expires":%d}`, count, signInterval)
}

// pull is an inbox with at most one request open, so that the messages still to come can be counted.
type pull struct {
	inbox       *nats.Subscription
	outstanding int // messages that were asked for and have not come

	sent        flow.Mark
	reconnects  uint64 // the connection's count when the request was sent
	errorBefore error  // and its last error
	lastSign    time.Time

	// overdue is nil until a sign is late. It is closed once that sign must have arrived, if the server has sent it.
	overdue     chan struct{}
	stopWaiting context.CancelFunc
}

// noteSign notes that the server still has the request.
func (p *pull) noteSign() {
	p.lastSign = time.Now()
	if p.overdue != nil {
		p.stopWaiting()
		p.overdue = nil
	}
}

// end forgets the request.
func (p *pull) end() {
	p.outstanding = 0
	p.noteSign()
}

// isLost reports whether the server will never answer the request. It starts to find out once a sign is late.
func (p *pull) isLost(q *Queue) bool {
	const patience = signInterval + lateAfter
	switch {
	case p.outstanding == 0:
		return false
	case q.conn.Stats().Reconnects != p.reconnects:
		return true
	case p.overdue == nil && time.Since(p.lastSign) > patience:
		ctx, cancel := context.WithTimeout(context.Background(), noDeadline)
		overdue := make(chan struct{})
		p.overdue, p.stopWaiting = overdue, cancel
		go func() {
			defer close(overdue)
			q.outwait(ctx, patience)
		}()
	}
	select {
	case <-p.overdue:
		return true
	default:
		return false
	}
}
