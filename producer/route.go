package producer

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/fftq/fftq/internal/transport/queue"
)

// maxWindow bounds the bytes in flight, however large the streams are. With many
// queues each still has leastWindow, below which it would idle.
const maxWindow, leastWindow = 48 << 20, 24 << 20

// route is one of a producer's queues.
type route struct {
	queue   *queue.Queue
	results *queue.Reader

	windowBytes int
	window      *semaphore.Weighted
}

func (p *Producer) newRoute(ctx context.Context, way Route, o *Options) (r *route, err error) {
	r = new(route)
	if r.queue, err = queue.Open(ctx, way.Conn, queue.Config{Name: way.Queue, StreamBytes: o.StreamBytes, Replicas: o.Replicas, Log: p.log}); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.routes, func(other *route) bool { return other.queue.Name == r.queue.Name }) {
		return nil, fmt.Errorf("the queue %s is given twice", r.queue.Name)
	}
	if r.results, err = r.queue.Results(ctx, p.name+".*"); err != nil {
		return nil, err
	}
	r.windowBytes = min(r.queue.Limits().Stream/4, max(maxWindow/(1+len(o.Routes)), leastWindow))
	r.window = semaphore.NewWeighted(int64(r.windowBytes))
	return r, nil
}

// limitsOf returns what all the routes take, and their smallest window.
func limitsOf(routes []*route) (l queue.Limits, window int) {
	l, window = routes[0].queue.Limits(), routes[0].windowBytes
	for _, r := range routes[1:] {
		other := r.queue.Limits()
		l.Job, l.Result, window = min(l.Job, other.Job), min(l.Result, other.Result), min(window, r.windowBytes)
	}
	return l, window
}
