package producer

import (
	"context"
	"fmt"

	"github.com/fftq/fftq/internal/transport/flow"
	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// maxWindowBytes bounds the bytes in flight on all routes together, however large the streams are.
	maxWindowBytes = 48 << 20
	// minWindowBytes is what each of many routes still gets. With less it would idle.
	minWindowBytes = 24 << 20
	// minJobsInFlight keeps a slow link busy both ways while a worker computes.
	minJobsInFlight = 6
)

// route is one of a producer's queues.
type route struct {
	queue   *queue.Queue
	results *queue.Reader

	// The window bounds the stored jobs in flight, for all the producer's batches together.
	// It shrinks below windowBytes while they queue for more than about a second.
	windowBytes int
	window      *flow.Window

	direct *directWay
	calls  pause

	explainer waitExplainer
}

func (p *Producer) openRoute(ctx context.Context, given Route, o *Options) (*route, error) {
	q, err := queue.Open(ctx, given.Conn, queue.Config{Name: given.Queue, Domain: o.Domain, StreamBytes: o.StreamBytes, Replicas: o.Replicas, Log: p.log})
	if err != nil {
		return nil, err
	}
	for _, other := range p.routes {
		if other.queue.Name == q.Name {
			return nil, fmt.Errorf("the queue %s is given twice", q.Name)
		}
	}
	results, err := q.OwnResults(ctx, p.tagPattern())
	if err != nil {
		return nil, err
	}
	routes := 1 + len(o.Routes)
	windowBytes := min(q.Limits().Stream/4, max(maxWindowBytes/routes, minWindowBytes))
	return &route{
		queue:       q,
		results:     results,
		windowBytes: windowBytes,
		window:      flow.NewWindow(flow.Limits{FirstBytes: windowBytes, MaxBytes: windowBytes, MinCount: minJobsInFlight}),
		direct:      newDirectWay(routes),
	}, nil
}

// leastLimits returns the sizes of messages that every route takes, and the smallest window.
func leastLimits(routes []*route) (limits queue.Limits, windowBytes int) {
	limits = routes[0].queue.Limits()
	windowBytes = routes[0].windowBytes
	for _, r := range routes[1:] {
		other := r.queue.Limits()
		limits.Job = min(limits.Job, other.Job)
		limits.Result = min(limits.Result, other.Result)
		windowBytes = min(windowBytes, r.windowBytes)
	}
	return limits, windowBytes
}

// readResults passes each of a route's results to its batch, until the producer ends.
// It never waits for a batch, so a full stream of results always drains.
func (p *Producer) readResults(r *route) {
	for {
		m, err := r.results.Next(p.alive, queue.MaxPull, nil)
		if err != nil {
			p.end(err)
			return
		}
		if m != nil {
			p.dispatch(r, m)
			m.Ack(p.alive)
		}
	}
}

// dispatch passes a result to its batch. If nobody waits for the result, it removes the output.
func (p *Producer) dispatch(r *route, m *queue.Message) {
	found, _ := p.batches.Load(m.Tag)
	b, underWay := found.(*batch)
	result, meta, err := decodeResult(m.Data)
	if err != nil {
		if underWay {
			b.fail(err)
		}
		return
	}
	if underWay && b.receive(result, meta) {
		return
	}
	p.background.Go(func() { removeOutput(p.alive, r.queue, m.Tag, result) })
}
