package live

import (
	"context"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/transport/flow"
	"github.com/fftq/fftq/schema"
)

// DoFunc computes a job, as a producer's Do does. It is called by several goroutines at once, also for one job.
type DoFunc func(context.Context, *schema.Job) (*schema.Result, error)

// WriteFunc takes the result of the interval with that number, counted from 0.
type WriteFunc func(number int, job *schema.Job, result *schema.Result) error

// interval is a job that has been sent.
type interval struct {
	job  *schema.Job
	sent time.Time

	ctx    context.Context // of its attempts; it ends with the first answer
	cancel context.CancelFunc
	answer *answer // nil until then

	copies       int
	copied       time.Time          // when the latest copy was sent
	withdrawCopy context.CancelFunc // nil before the first
}

// answer is the outcome of one attempt at an interval.
type answer struct {
	interval *interval
	result   *schema.Result
	err      error
	took     time.Duration
}

// computation is one call of Compute. Only that goroutine uses it.
type computation struct {
	do       DoFunc
	sent     []*interval // oldest first
	answers  chan *answer
	attempts sync.WaitGroup
	times    answerTimes
}

// Compute has do compute each interval, and calls write for each in order, until the input or ctx ends or something fails.
//
// If the oldest interval is late, a copy of it is sent, and the first answer wins. There is never more than
// one copy, so a fleet that is only slow gets little more work.
func (b *Backlog) Compute(ctx context.Context, do DoFunc, write WriteFunc) error {
	c := &computation{do: do, answers: make(chan *answer)}
	defer c.attempts.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	for written := 0; ctx.Err() == nil; {
		for len(c.sent) < b.maxSent {
			job := b.take()
			if job == nil {
				break
			}
			c.send(ctx, job)
		}
		if done, err := b.isDone(); done {
			return err
		}
		if len(c.sent) == 0 || c.sent[0].answer == nil {
			c.wait(ctx, b.arrived)
			continue
		}
		oldest := c.sent[0]
		if oldest.answer.err != nil {
			return oldest.answer.err
		}
		if err := write(written, oldest.job, oldest.answer.result); err != nil {
			return err
		}
		written++
		c.sent[0] = nil
		c.sent = c.sent[1:]
		b.release()
	}
	return context.Cause(ctx)
}

func (c *computation) send(ctx context.Context, job *schema.Job) {
	in := &interval{job: job, sent: time.Now()}
	in.ctx, in.cancel = context.WithCancel(ctx)
	c.sent = append(c.sent, in)
	c.attempt(in.ctx, in)
}

// sendCopy replaces an interval's copy, since that may have gone to the same frozen worker. The first attempt keeps its place in the queue.
func (c *computation) sendCopy(in *interval) {
	if in.withdrawCopy != nil {
		in.withdrawCopy()
	}
	ctx, cancel := context.WithCancel(in.ctx)
	in.withdrawCopy = cancel
	in.copied = time.Now()
	in.copies++
	c.attempt(flow.Overtaking(ctx), in)
}

// attempt sends an interval once. An attempt that is withdrawn gives no answer.
func (c *computation) attempt(ctx context.Context, in *interval) {
	c.attempts.Go(func() {
		began := time.Now()
		result, err := c.do(ctx, in.job)
		if ctx.Err() != nil {
			return
		}
		select {
		case c.answers <- &answer{interval: in, result: result, err: err, took: time.Since(began)}:
		case <-ctx.Done():
		}
	})
}

// wait handles one event: an answer, the oldest interval's lateness, or the arrival of another.
func (c *computation) wait(ctx context.Context, arrived <-chan struct{}) {
	var late <-chan time.Time
	if len(c.sent) > 0 {
		late = time.After(time.Until(c.lateAt(c.sent[0])))
	}
	select {
	case a := <-c.answers:
		if a.interval.answer == nil {
			a.interval.answer = a
			a.interval.cancel()
			c.times.add(a.took)
		}
	case <-late:
		c.sendCopy(c.sent[0])
	case <-arrived:
	case <-ctx.Done():
	}
}

// lateAt returns when an interval's next copy is due. Each copy gets twice the time of the attempt before.
func (c *computation) lateAt(in *interval) time.Time {
	if in.copies == 0 {
		return in.sent.Add(c.times.allowed())
	}
	return in.copied.Add(c.times.allowed() << in.copies)
}
