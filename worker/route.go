package worker

import (
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
)

// route is one of the queues that a worker serves.
type route struct {
	conn  *nats.Conn
	queue *queue.Queue
	jobs  *queue.Reader
	wake  chan struct{} // has a value when more jobs may have become fetchable
}

func (w *worker) openRoute(given Route, o *Options) (*route, error) {
	ctx := w.taking
	q, err := queue.Open(ctx, given.Conn, queue.Config{Name: given.Queue, Domain: o.Domain, StreamBytes: o.StreamBytes, Replicas: o.Replicas, Log: w.log})
	if err != nil {
		return nil, err
	}
	jobs, err := q.Jobs(ctx, o.AckWait)
	if err != nil {
		return nil, err
	}
	if o.BlobBytes != 0 {
		for _, blobs := range []queue.Blobs{q.Inputs, q.Outputs} {
			if err := blobs.Reserve(ctx, o.BlobBytes); err != nil {
				return nil, err
			}
		}
	}
	if o.AckWait != 0 && o.AckWait != jobs.AckWait() {
		w.log.Warn("the queue keeps the ack wait that its first worker set", zap.String("queue", q.Name), zap.Duration("ack_wait", jobs.AckWait()))
	}
	return &route{conn: given.Conn, queue: q, jobs: jobs, wake: make(chan struct{}, 1)}, nil
}
