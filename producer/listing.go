package producer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// Priority weights a producer's share of the workers while other batches wait too. No priority is starved.
type Priority string

// The priorities.
const (
	Low    Priority = "low"
	Normal Priority = "normal"
	High   Priority = "high"
)

const (
	// listAfter is how long a batch lasts before it gets a record. Most are done by then, and cost nothing.
	listAfter = 250 * time.Millisecond
	// lookInterval is how often a batch looks for its cancellation. It writes its record half as often.
	lookInterval = 500 * time.Millisecond
	// recordLifetime is how long the record of an attached batch outlasts a producer that was killed.
	recordLifetime = 10 * time.Second
	// maxListedCalls bounds the records of one producer. Its other calls can still be cancelled all together.
	maxListedCalls = 64
)

// Summary describes, for `fftq batches`, a batch that is made of many calls.
type Summary struct {
	Op schema.Op
	// Progress returns how many bytes of input are done, and how many there are, or 0 if that is not known.
	// It is called from another goroutine, and may be nil.
	Progress func() (done, total int)
}

// ID returns the id under which `fftq batches` lists the batch of Together. Outside Together, each call of Stream or Do
// that is not quick has its own line, with this id, a dot and a number. Cancelling this id fails all of them, and all later ones.
func (p *Producer) ID() string { return p.whole().ID() }

func (p *Producer) whole() queue.BatchKey { return queue.BatchKey{Group: p.name} }

// Together calls work. Meanwhile, all the producer's calls of Stream and Do are listed and cancelled as one batch.
// If it is cancelled, the context of work ends, with ErrCancelled in its cause. Only one Together may run at a time.
func (p *Producer) Together(ctx context.Context, summary Summary, work func(context.Context) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l := p.newListing(p.whole(), p.routes, summary)
	l.start(fail)
	defer l.remove()
	p.together.Store(l)
	defer p.together.Store(nil)
	return work(ctx)
}

// listing keeps a batch's record up to date, and ends the batch when it is cancelled.
type listing struct {
	producer *Producer
	batch    queue.BatchKey
	routes   []*route
	summary  Summary
	began    time.Time
	lifetime time.Duration // of its record

	bytesDone, flagged, failed atomic.Int64

	timer   *time.Timer
	mu      sync.Mutex
	stopped bool
	quit    func()        // ends run; nil until it has begun
	done    chan struct{} // is closed when run has returned

	// Only run uses these, until it has returned.
	speed      speedGauge
	hasRecords bool
}

func (p *Producer) newListing(batch queue.BatchKey, routes []*route, summary Summary) *listing {
	return &listing{producer: p, batch: batch, routes: routes, summary: summary, began: time.Now(), lifetime: recordLifetime}
}

// start has the batch listed once it has lasted listAfter. fail gets the error of a cancellation.
func (l *listing) start(fail func(error)) {
	l.timer = time.AfterFunc(listAfter, func() { l.run(fail) })
}

func (l *listing) run(fail func(error)) {
	p := l.producer
	ctx, quit := context.WithCancel(p.alive)
	defer quit()
	if !l.begin(quit) {
		return
	}
	defer close(l.done)
	isListed := true
	if l.batch.Call != "" {
		isListed = p.listedCalls.Add(1) <= maxListedCalls
		defer p.listedCalls.Add(-1)
	}

	ticker := time.NewTicker(lookInterval)
	defer ticker.Stop()
	for turn := 0; ; turn++ {
		if err := p.lookForCancellation(ctx, l.batch, lookInterval/2); err != nil {
			fail(err)
			return
		}
		if isListed && turn%2 == 0 && ctx.Err() == nil {
			l.write(ctx, l.record())
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// begin reports whether run may go on. It may not if stop came first.
func (l *listing) begin(quit func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		return false
	}
	l.quit = quit
	l.done = make(chan struct{})
	return true
}

// stop ends the updates, and reports whether the batch has lasted long enough for any.
func (l *listing) stop() bool {
	l.timer.Stop()
	l.mu.Lock()
	l.stopped = true
	quit := l.quit
	l.mu.Unlock()
	if quit == nil {
		return false
	}
	quit()
	<-l.done
	return true
}

// remove ends the updates, and removes the record.
func (l *listing) remove() {
	if !l.stop() || !l.hasRecords {
		return
	}
	for _, r := range l.routes {
		r.queue.RemoveRecord(l.batch)
	}
}

// write stores the record on each route. The batch does not need it, so a failure is ignored.
func (l *listing) write(ctx context.Context, record queue.Record) {
	// A purge could overtake a record that is on its way, so wait a little for the answer even after ctx has ended.
	waiting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(lastLookTime, cancel) })
	defer stop()
	for _, r := range l.routes {
		if r.queue.WriteRecord(waiting, l.batch, record, l.lifetime) == nil {
			l.hasRecords = true
		}
	}
}

// count notes a part that has been delivered.
func (l *listing) count(part *Part) {
	l.bytesDone.Add(int64(part.InputBytes))
	l.countStatus(statusOf(part.Metrics.Status))
}

func (l *listing) countStatus(status schema.Status) {
	if status == schema.Flagged {
		l.flagged.Add(1)
	}
	if status == schema.Failed {
		l.failed.Add(1)
	}
}

func (l *listing) record() queue.Record {
	now := time.Now()
	record := queue.Record{
		Owner:    l.producer.owner,
		Op:       string(l.summary.Op),
		Input:    l.producer.label,
		Priority: queue.Priority(l.producer.priority),
		Seconds:  now.Sub(l.began).Seconds(),
		Flagged:  int(l.flagged.Load()),
		Failed:   int(l.failed.Load()),
	}
	if l.summary.Progress != nil {
		record.BytesDone, record.Bytes = l.summary.Progress()
		record.SecondsLeft = l.speed.secondsLeft(record.Seconds, record.BytesDone, record.Bytes)
	}
	if len(l.routes) > 1 {
		for _, r := range l.routes {
			record.Queues = append(record.Queues, r.queue.Name)
		}
	}
	return record
}

// listCall returns the listing that a call of Stream or Do counts in, and what ends the call's part in it.
// finish takes the call's error, and returns that or the error of its cancellation.
func (s *sender) listCall(fail func(error)) (l *listing, finish func(error) error) {
	p := s.producer
	began := time.Now()
	conclude := func(err error) error {
		if time.Since(began) < listAfter && !isJobFailure(err) {
			return err
		}
		return p.orCancelled(l.batch, err)
	}
	if l = p.together.Load(); l != nil {
		return l, conclude
	}
	l = p.newListing(s.batchKey(), s.routes, Summary{Op: s.op})
	l.summary.Progress = func() (done, total int) {
		return int(l.bytesDone.Load()), s.plan.sizes.Arrays * s.plan.sizes.InBytes
	}
	l.start(fail)
	return l, func(err error) error {
		l.remove()
		return conclude(err)
	}
}
