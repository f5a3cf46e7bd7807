package producer

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/schema"
)

// batch is one call of Stream. Each of its bundles in flight has a goroutine, which runs process.
type batch struct {
	sender  *sender
	listing *listing
	fail    context.CancelCauseFunc

	mu       sync.Mutex
	attempts map[int]*attempt // the latest attempt of each job in flight, by the job's first unit
	received atomic.Int64     // counts results, repeats too

	bundleSize     *bundleSize
	leftDirectJobs atomic.Bool // some may still be stored, though their samples have gone another way

	delivering sync.Mutex // guards the two fields below
	deliver    func(Part) error
	delivered  *assembly
}

// attempt is one sending of a job. It lasts until the output of its result has been fetched.
type attempt struct {
	route  *route
	first  int // the job's first unit
	number int // how often the job was sent before

	stored atomic.Bool         // the server has taken the job
	result chan *schema.Result // gets the first result
	offer  chan *direct.Offer  // gets the first offer, if the job is direct
	lost   chan struct{}       // gets a value when the server has neither the job nor a result

	// results are the first result and its repeats, guarded by batch.mu. A repeat may
	// name the same blob as the first, so their outputs are removed only when the attempt ends.
	results []*schema.Result
}

const (
	// maxLostBlobs ends a batch whose blobs something keeps removing.
	maxLostBlobs = 10
	// maxGrownKeep bounds the doubling of Keep for a job whose blob was lost.
	maxGrownKeep = 24 * time.Hour
)

var errJobLost = errors.New("the job is gone from the server with no result")

// process takes a bundle to its results, the way that was chosen for it.
func (b *batch) process(ctx context.Context, bundle *bundle) error {
	if bundle.way.direct {
		return b.completeDirectly(ctx, bundle)
	}
	return b.complete(ctx, bundle.jobs[0], 0, bundle.way.whyStored)
}

// complete stores a job and delivers its result. It sends the job again whenever it, or a blob, is lost.
// attempts is how often the job has been sent already.
func (b *batch) complete(ctx context.Context, out *outgoingJob, attempts int, whyStored string) error {
	lostBlobs := 0
	for number := attempts; ; number++ {
		err := b.try(ctx, out, number, whyStored)
		if errors.Is(err, errJobLost) {
			continue
		}
		lost, isLost := errors.AsType[*place.LostError](err)
		if !isLost {
			return err
		}
		lostBlobs++
		if lostBlobs == maxLostBlobs {
			return lost.Cause
		}
		if err := b.sender.producer.lookForCancellation(ctx, b.listing.batch, 0); err != nil {
			return err
		}
		b.sender.producer.log.Warn("a blob is gone from the server; sending its job again", zap.Error(err))
		// The blob may have expired while its job waited.
		out.job.Keep = max(out.job.Keep, min(2*out.job.Keep, maxGrownKeep))
	}
}

// try sends a job once, and delivers its result.
// It returns errJobLost or a *place.LostError if another attempt may succeed.
func (b *batch) try(ctx context.Context, out *outgoingJob, number int, whyStored string) error {
	a := b.begin(out.route, out.planned.First, number)
	defer b.end(ctx, a)
	job, err := b.sender.publish(ctx, out, number)
	if err != nil {
		return err
	}
	a.stored.Store(true)

	result, err := a.awaitResult(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	b.sender.removeInputs(ctx, job) // a worker does so too, but it may have died, or never come
	if err != nil {
		return err
	}
	// The code not_found is also given for a file, which another attempt would not bring back.
	if isInputNotFound(result) && b.sender.hasLostInput(ctx, job) {
		b.sender.params.forgetLost(ctx, &job.Params)
		return &place.LostError{Cause: result.Error}
	}
	return b.accept(ctx, a, out, result, whyStored)
}

// awaitResult returns the attempt's first result, or errJobLost.
func (a *attempt) awaitResult(ctx context.Context) (*schema.Result, error) {
	select {
	case result := <-a.result:
		return result, nil
	case <-a.lost:
		return nil, errJobLost
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// begin registers an attempt, so that receive can pass results to it.
func (b *batch) begin(r *route, first, number int) *attempt {
	a := &attempt{
		route:  r,
		first:  first,
		number: number,
		result: make(chan *schema.Result, 1),
		offer:  make(chan *direct.Offer, 1),
		lost:   make(chan struct{}, 1),
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.attempts[first] = a
	return a
}

// end unregisters an attempt, and removes the outputs of its results. A second call does nothing.
func (b *batch) end(ctx context.Context, a *attempt) {
	b.mu.Lock()
	delete(b.attempts, a.first)
	results := a.results
	a.results = nil
	b.mu.Unlock()
	for _, result := range results {
		removeOutput(ctx, a.route.queue, b.sender.tag, result)
	}
}

// receive passes a result to the attempt that it answers, and reports whether that is still under way.
// A late result of an earlier attempt is refused: it must not end the present one, whose blobs a worker may be fetching.
func (b *batch) receive(result *schema.Result, meta jobMeta) bool {
	b.received.Add(1)
	b.mu.Lock()
	defer b.mu.Unlock()
	a := b.attempts[meta.First]
	if a == nil || a.number != meta.Attempt {
		return false
	}
	if len(a.results) == 0 {
		a.result <- result
	}
	a.results = append(a.results, result)
	return true
}

// accept fetches a result's output and delivers it. It fetches under the lock, so that only one blob is in memory.
func (b *batch) accept(ctx context.Context, a *attempt, out *outgoingJob, result *schema.Result, whyStored string) error {
	b.delivering.Lock()
	defer b.delivering.Unlock()
	part, err := loadPart(ctx, a.route.queue, b.sender.tag, &out.job, result)
	b.end(ctx, a) // now, so that workers can store other outputs while this one is delivered
	if err != nil {
		return err
	}
	part.Way = wayByReference
	if whyStored != "" {
		part.Way = wayStored
		part.WhyStored = whyStored
	}
	return b.deliverLocked(ctx, &out.planned, part)
}

// deliverLocked passes a part on. It is called with b.delivering held.
func (b *batch) deliverLocked(ctx context.Context, planned *split.Job, part Part) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := b.delivered.add(planned, part, b.deliver); err != nil {
		b.fail(err) // under the lock, so that no further part is delivered
		return err
	}
	return nil
}
