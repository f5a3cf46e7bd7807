// Package producer sends batches of any size through a queue. It cuts a batch
// into jobs, collects results while it publishes, sends again what was lost and
// drops repeats, with a bound on the bytes in flight.
package producer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/schema"
)

// Route is a queue, and the connection that reaches it.
type Route struct {
	Queue string
	Conn  *nats.Conn
}

// Options are a producer's settings. A zero field takes its default.
type Options struct {
	Queue  string      // default "default"
	Logger *zap.Logger // is told what a batch is waiting for; default none

	// Routes are more queues to spread jobs over. Each should have its own connection, as one
	// carries under 1 GB/s. A batch that is detached or needs blobs keeps to the first queue.
	Routes []Route
	// Shares are folders that the workers can read, by the names that they know them by.
	// They can also write in WritableShares. See Stream.
	Shares, WritableShares map[string]string

	// StreamBytes and Replicas apply to streams that do not exist yet; by
	// default 256 MiB and 1. StreamBytes also enlarges a smaller stream.
	StreamBytes int64
	Replicas    int

	// MaxJobBytes should be the workers'. A larger array is refused before it is read. Default 1 GiB.
	MaxJobBytes int
}

// Producer is one client of a queue, or of several. Its methods may be called from several goroutines at once.
type Producer struct {
	routes []*route
	queue  *queue.Queue // the first route's
	log    *zap.Logger
	name   string // the first word of its tags
	shares share.Set

	maxJobBytes int
	spare       sync.Pool // of *[]byte

	batches          sync.Map // of *batch, by tag
	lastBatch, turns atomic.Int64

	alive     context.Context // ends with the reason that no more results will come
	end       context.CancelCauseFunc
	collector sync.WaitGroup
}

var errClosed = errors.New("the producer is closed")

// New returns a producer, which the caller must Close before conn. Give conn
// the option nats.MaxReconnects(-1), or it closes when a server stays away.
func New(ctx context.Context, conn *nats.Conn, o Options) (*Producer, error) {
	p := &Producer{log: cmp.Or(o.Logger, zap.NewNop()), name: rand.Text(), spare: sync.Pool{New: func() any { return new([]byte) }}}
	p.maxJobBytes = cmp.Or(o.MaxJobBytes, schema.DefaultMaxJobBytes)
	p.shares = share.Set{Readable: o.Shares, Writable: o.WritableShares}
	if err := p.shares.Check(); err != nil {
		return nil, err
	}
	p.alive, p.end = context.WithCancelCause(context.Background())
	for _, way := range append([]Route{{o.Queue, conn}}, o.Routes...) {
		r, err := p.newRoute(ctx, way, &o)
		if err != nil {
			p.Close()
			return nil, err
		}
		p.routes = append(p.routes, r)
		p.collector.Go(func() { p.dispatch(r) })
	}
	p.queue = p.routes[0].queue
	return p, nil
}

// Close fails the batches under way, and removes the producer's consumer, its
// queued jobs and its unread results. Detached batches stay.
func (p *Producer) Close() {
	p.end(errClosed)
	p.collector.Wait()
	for _, r := range p.routes {
		p.collector.Go(func() {
			r.results.Release()
			// A batch withdraws its own too, but conn may be closed by then.
			_ = r.queue.Withdraw(p.alive, p.name+".*") // results that are left expire
		})
	}
	p.collector.Wait()
}

// whileAlive returns a context that also ends with the producer.
func (p *Producer) whileAlive(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if p.alive.Err() != nil {
		cancel(context.Cause(p.alive))
	}
	stop := context.AfterFunc(p.alive, func() { cancel(context.Cause(p.alive)) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// dispatch passes each result to its batch. It never waits for one, so a full
// stream of results always drains.
func (p *Producer) dispatch(r *route) {
	for {
		m, err := r.results.Next(p.alive, queue.MaxRoom, nil)
		if err != nil {
			p.end(err)
			return
		}
		if m == nil {
			continue
		}
		found, _ := p.batches.Load(m.Tag)
		b, _ := found.(*batch)
		switch result, meta, err := decodeAnswer(m.Data); {
		case err != nil && b != nil:
			b.fail(err)
		case err != nil, b != nil && b.receive(result, meta.First):
		case result.Output.Blob != nil:
			p.collector.Go(func() { r.queue.RemoveOutput(p.alive, m.Tag, result) })
		}
		m.Ack()
	}
}
