package producer

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/schema"
)

// batch is one call of Stream. Each of its jobs in flight has a goroutine, which runs complete.
type batch struct {
	sender *sender
	fail   context.CancelCauseFunc

	mu       sync.Mutex
	attempts map[int]*attempt // the latest attempt of each job in flight, by the job's first unit
	received atomic.Int64     // counts results, repeats too

	delivering sync.Mutex // guards the two fields below
	deliver    func(Part) error
	delivered  *assembly
}

// attempt is one sending of a job. It lasts until the output of its result has been fetched.
type attempt struct {
	out    *outgoingJob
	number int // how often the job was sent before

	stored atomic.Bool         // the server has taken the job
	result chan *schema.Result // gets the first result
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

// complete sends a job and delivers its result. It sends the job again whenever it, or a blob, is lost.
func (b *batch) complete(ctx context.Context, out *outgoingJob) error {
	lostBlobs := 0
	for number := 0; ; number++ {
		err := b.try(ctx, out, number)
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
		b.sender.producer.log.Warn("a blob is gone from the server; sending its job again", zap.Error(err))
		// The blob may have expired while its job waited.
		out.job.Keep = max(out.job.Keep, min(2*out.job.Keep, maxGrownKeep))
	}
}

// try sends a job once, and delivers its result.
// It returns errJobLost or a *place.LostError if another attempt may succeed.
func (b *batch) try(ctx context.Context, out *outgoingJob, number int) error {
	a := b.begin(out, number)
	defer b.end(ctx, a)
	job, err := b.sender.publish(ctx, out, number)
	if err != nil {
		return err
	}
	a.stored.Store(true)

	var result *schema.Result
	select {
	case result = <-a.result:
	case <-a.lost:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	b.sender.removeInputs(ctx, job) // a worker does so too, but it may have died, or never come
	if result == nil {
		return errJobLost
	}
	// The code not_found is also given for a file, which another attempt would not bring back.
	if isInputNotFound(result) && b.sender.hasLostInput(ctx, job) {
		b.sender.params.forgetLost(ctx, &job.Params)
		return &place.LostError{Cause: result.Error}
	}
	return b.accept(ctx, a, result)
}

// begin registers an attempt, so that receive can pass results to it.
func (b *batch) begin(out *outgoingJob, number int) *attempt {
	a := &attempt{out: out, number: number, result: make(chan *schema.Result, 1), lost: make(chan struct{}, 1)}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.attempts[out.planned.First] = a
	return a
}

// end unregisters an attempt, and removes the outputs of its results. A second call does nothing.
func (b *batch) end(ctx context.Context, a *attempt) {
	b.mu.Lock()
	delete(b.attempts, a.out.planned.First)
	results := a.results
	a.results = nil
	b.mu.Unlock()
	for _, result := range results {
		removeOutput(ctx, a.out.route.queue, b.sender.tag, result)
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
func (b *batch) accept(ctx context.Context, a *attempt, result *schema.Result) error {
	b.delivering.Lock()
	defer b.delivering.Unlock()
	part, err := loadPart(ctx, a.out.route.queue, b.sender.tag, &a.out.job, result)
	b.end(ctx, a) // now, so that workers can store other outputs while this one is delivered
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := b.delivered.add(&a.out.planned, part, b.deliver); err != nil {
		b.fail(err) // under the lock, so that no further part is delivered
		return err
	}
	return nil
}
