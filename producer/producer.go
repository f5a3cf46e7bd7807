// Package producer sends batches of any size through a queue. It cuts a batch
// into jobs, collects results while it publishes, sends again what was lost and
// drops repeats, with a bound on the bytes in flight.
package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/direct"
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

	// Domain is the JetStream domain that holds the queues, such as a hub's from a leaf node. Default the server's own.
	Domain string

	// Owner is the name beside this producer's batches in `fftq batches`, of up to 256 bytes.
	// It grants nothing. Default the connection's NATS user, or else the login name.
	Owner string
	// Label says there what the batches read, such as a file's name. Only its first 256 bytes are kept.
	Label string
	// Priority is Low, Normal, the default, or High.
	Priority Priority

	// Transport is Auto, the default, or Stored.
	Transport Transport

	// Routes are more queues to spread jobs over. Each should have its own connection, because one connection
	// carries under 1 GB/s. A batch that is detached or needs blobs uses only the first queue.
	Routes []Route
	// Shares are folders that the workers can read, keyed by the workers' names for them.
	// Workers can also write in WritableShares. See Stream.
	Shares, WritableShares map[string]string

	// StreamBytes and Replicas apply to streams that do not exist yet; by
	// default 256 MiB and 1. StreamBytes also enlarges a smaller stream.
	StreamBytes int64
	Replicas    int

	// MaxJobBytes should equal the workers' setting. A larger array is refused before it is read. Default 1 GiB.
	MaxJobBytes int
}

// Producer is one client of a queue, or of several. Its methods may be called from several goroutines at once.
type Producer struct {
	routes       []*route
	queue        *queue.Queue // the first route's, which holds all detached batches and the blobs of all jobs
	log          *zap.Logger
	name         string // random, and the beginning of its batches' tags
	shares       share.Set
	maxJobBytes  int
	transport    Transport
	owner, label string
	priority     Priority
	dialer       direct.Dialer

	buffers     sync.Pool    // of *[]byte, for the samples of jobs
	batches     sync.Map     // each *batch under way, by its tag
	bundleSizes sync.Map     // a *bundleSize for each jobKind
	lastBatch   atomic.Int64 // the number in the newest tag
	turns       atomic.Int64 // picks the route on which a batch begins
	callTurns   atomic.Int64 // picks the route of a call

	together      atomic.Pointer[listing] // nil outside Together
	listedCalls   atomic.Int64
	cancellations cancelWatch

	created    time.Time
	alive      context.Context // ends when no more results will come, and its cause says why
	end        context.CancelCauseFunc
	background sync.WaitGroup // the goroutines that Close waits for
}

var errClosed = errors.New("the producer is closed")

// New returns a producer, which the caller must Close before conn. Give conn
// the option nats.MaxReconnects(-1), or it closes when a server stays away.
func New(ctx context.Context, conn *nats.Conn, o Options) (*Producer, error) {
	p := &Producer{
		log:         cmp.Or(o.Logger, zap.NewNop()),
		name:        queue.NewAttachedName(),
		transport:   cmp.Or(o.Transport, Auto),
		owner:       o.Owner,
		label:       o.Label,
		priority:    cmp.Or(o.Priority, Normal),
		created:     time.Now(),
		shares:      share.Set{Readable: o.Shares, Writable: o.WritableShares},
		maxJobBytes: cmp.Or(o.MaxJobBytes, schema.DefaultMaxJobBytes),
		buffers:     sync.Pool{New: func() any { return new([]byte) }},
	}
	if p.transport != Auto && p.transport != Stored {
		return nil, fmt.Errorf("the transport is %q; use %s or %s", p.transport, Auto, Stored)
	}
	if err := queue.Priority(p.priority).Check(); err != nil {
		return nil, err
	}
	if err := queue.CheckOwner(p.owner); err != nil {
		return nil, err
	}
	if p.owner == "" {
		p.owner = queue.DefaultOwner(conn)
	}
	if err := p.shares.Check(); err != nil {
		return nil, err
	}
	p.alive, p.end = context.WithCancelCause(context.Background())
	for _, given := range append([]Route{{Queue: o.Queue, Conn: conn}}, o.Routes...) {
		r, err := p.openRoute(ctx, given, &o)
		if err != nil {
			p.Close()
			return nil, err
		}
		p.routes = append(p.routes, r)
		p.background.Go(func() { p.readResults(r) })
	}
	p.queue = p.routes[0].queue
	return p, nil
}

// Close fails the batches under way, and removes the producer's consumer, its
// queued jobs and its unread results. Detached batches stay.
func (p *Producer) Close() {
	p.end(errClosed)
	p.background.Wait()
	for _, r := range p.routes {
		p.background.Go(func() {
			r.direct.stopOffers()
			r.results.Release()
			if p.lastBatch.Load() == 0 {
				return
			}
			// Each batch also withdraws its own jobs, but the caller may have closed conn by then.
			_ = r.queue.Withdraw(p.alive, p.tagPattern()) // results that are left expire
		})
	}
	p.background.Wait()
	p.dialer.Close()
}

// newTag returns the tag of a new batch that is not detached.
func (p *Producer) newTag() string {
	return p.name + "." + strconv.FormatInt(p.lastBatch.Add(1), 10)
}

// tagPattern matches every tag that newTag returns.
func (p *Producer) tagPattern() string { return p.name + ".*" }

// whileAlive returns a context that also ends with the producer.
func (p *Producer) whileAlive(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if p.alive.Err() != nil { // AfterFunc would cancel too, but not before this returns
		cancel(context.Cause(p.alive))
	}
	stop := context.AfterFunc(p.alive, func() { cancel(context.Cause(p.alive)) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}
