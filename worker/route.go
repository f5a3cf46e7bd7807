package worker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
)

// route is one of the queues that a worker serves.
type route struct {
	conn    *nats.Conn
	queue   *queue.Queue
	jobs    *queue.Reader
	picker  *queue.Picker
	batches *queue.Follower
	view    atomic.Pointer[view] // is never nil
	unmet   *unmetNeeds

	wake      chan struct{} // has a value when more jobs may have become fetchable
	wakeTurns chan struct{} // the same for jobs out of order, and for a new view
	hasTurns  atomic.Bool

	lastDelivered *group      // of the consumer's last job; the mutex of admission guards it
	needsMarked   time.Time   // belongs to watch
	isInOrder     atomic.Bool // the log has said so
}

// signal leaves a value in a channel that has space for one.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// openRoutes opens the queues that fit in the server's store, and keeps the others for later. It fails if none fits.
func (w *worker) openRoutes(all []Route, o *Options) error {
	var noSpace []error
	for _, given := range all {
		r, err := w.openRoute(given, o)
		switch {
		case err == nil:
			w.routes = append(w.routes, r)
		case errors.Is(err, queue.ErrNoSpace):
			noSpace = append(noSpace, err)
			w.unopened = append(w.unopened, given)
		default:
			return err
		}
	}
	if len(w.routes) == 0 {
		return noSpace[0]
	}
	for i, err := range noSpace {
		w.log.Error("a queue is not served until it fits", zap.String("queue", w.unopened[i].Queue), zap.Error(err))
	}
	return nil
}

// openLater tries a queue that did not fit again and again. It returns nil if the worker stops first.
func (w *worker) openLater(given Route, o *Options) *route {
	const firstPause, maxPause = time.Second, time.Minute
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		select {
		case <-w.taking.Done():
			return nil
		case <-time.After(pause):
		}
		r, err := w.openRoute(given, o)
		if err == nil {
			w.log.Info("taking jobs", zap.String("queue", r.queue.Name))
			return r
		}
		w.log.Debug("a queue is still not served", zap.String("queue", given.Queue), zap.Error(err))
	}
}

func (w *worker) openRoute(given Route, o *Options) (*route, error) {
	ctx := w.taking
	q, err := queue.Open(ctx, given.Conn, queue.Config{
		Name: given.Queue, Domain: o.Domain, StreamBytes: o.StreamBytes, BlobBytes: o.BlobBytes, Replicas: o.Replicas, Log: w.log,
	})
	if err != nil {
		return nil, err
	}
	jobs, err := q.Jobs(ctx, o.AckWait)
	if err != nil {
		return nil, err
	}
	if o.AckWait != 0 && o.AckWait != jobs.AckWait() {
		w.log.Warn("the queue keeps the ack wait that its first worker set", zap.String("queue", q.Name), zap.Duration("ack_wait", jobs.AckWait()))
	}
	r := &route{
		conn:      given.Conn,
		queue:     q,
		jobs:      jobs,
		picker:    jobs.Picker(),
		batches:   q.Follow(w.name),
		unmet:     newUnmetNeeds(),
		wake:      make(chan struct{}, 1),
		wakeTurns: make(chan struct{}, 1),
	}
	r.view.Store(firstView(ctx, q))
	w.mayPick(r)
	return r, w.serveCalls(r)
}

// firstView shows which jobs may have claims, before the first is fetched. If the queue cannot be seen, it shows none.
func firstView(ctx context.Context, q *queue.Queue) *view {
	backlog, err := q.Backlog(ctx)
	if err != nil {
		backlog = &queue.Backlog{Marks: new(queue.Marks)}
	}
	return &view{Backlog: backlog, hasWaiting: len(backlog.Groups) > 0} // the first look finds out
}
