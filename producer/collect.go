package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// Collect reads the results of a detached batch, waiting for them as long as ctx lasts.
// It first calls begin with the batch's job, which lacks the samples of its input and of
// its params, but for an stft's window. It then calls deliver as Stream does. It removes nothing, so it can be
// called again, from anywhere, until Remove is called.
// A batch that someone has cancelled gives ErrCancelled.
func (p *Producer) Collect(ctx context.Context, id string, begin func(*schema.Job) error, deliver func(Part) error) error {
	return p.collect(ctx, id, &collection{begin: begin, deliver: deliver})
}

// ErrIncomplete is in the error of CollectPartial when it has called begin, and has delivered all parts that are to be had.
var ErrIncomplete = errors.New("the batch is incomplete")

// CollectPartial is like Collect, but goes on past the jobs that have failed or are lost. It waits for unfinished
// jobs only while the queue has a worker, and not beyond a deadline, unless that is zero. If parts are missing,
// it returns ErrIncomplete. An array with a missing piece gets no Metrics, and an average with one gets no Output.
func (p *Producer) CollectPartial(ctx context.Context, id string, deadline time.Time, begin func(*schema.Job) error, deliver func(Part) error) error {
	return p.collect(ctx, id, &collection{begin: begin, deliver: deliver, isPartial: true, deadline: deadline})
}

func (p *Producer) collect(ctx context.Context, member string, c *collection) error {
	id, _ := splitMemberID(member)
	group, err := queue.DetachedTag(id)
	if err != nil {
		return err
	}
	ctx, cancel := p.whileAlive(ctx)
	defer cancel(nil)
	c.producer = p
	c.queue = p.queue
	c.batch = queue.BatchKey{Group: group}
	c.tag = queue.DetachedPrefix + member
	c.scanner = p.queue.ScanResults(c.tag)
	err = c.run(ctx)
	if c.delivered != nil {
		c.delivered.close()
	}
	if err == nil {
		return nil
	}
	return p.orCancelled(c.batch, c.explain(ctx, member, err))
}

// explain adds to the error that has ended a wait which results are missing.
func (c *collection) explain(ctx context.Context, id string, err error) error {
	isGone := errors.Is(err, errGone)
	hasStopped := isGone || errors.Is(err, errUnattended) || errors.Is(err, errDeadline)
	switch {
	case !hasStopped && ctx.Err() == nil:
		return err
	case c.delivered == nil && c.failure != nil:
		return c.failure
	case c.delivered == nil && isGone && id != c.batch.ID():
		return fmt.Errorf("queue %s holds nothing of member %s; its results have expired or were removed, or it was never stored", c.queue.Name, id)
	case c.delivered == nil && isGone:
		return fmt.Errorf("queue %s holds no batch %s; it was collected, has expired, was not detached, or is on another queue or server", c.queue.Name, id)
	case c.delivered == nil:
		return fmt.Errorf("%w: all of the batch's arrays are missing", err)
	case c.failure != nil && isGone:
		err = c.failure
	case c.failure != nil:
		err = fmt.Errorf("%w, and %w", err, c.failure)
	case c.lostBlob != nil:
		err = fmt.Errorf("%w (%w)", err, c.lostBlob)
	}
	if c.isPartial && hasStopped {
		err = fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	return c.delivered.missing(err)
}

// Remove removes a detached batch, with all its members: its queued jobs, its results and its blobs.
func (p *Producer) Remove(ctx context.Context, id string) error {
	tag, err := queue.DetachedTag(id)
	if err != nil {
		return err
	}
	return p.queue.RemoveBatch(ctx, queue.BatchKey{Group: tag}, p.queue.SharesResults())
}

// collection is one call of Collect. It reads results by their position in the
// stream, which unlike a consumer leaves nothing on the server.
type collection struct {
	producer *Producer
	queue    *queue.Queue
	batch    queue.BatchKey
	tag      string
	scanner  *queue.ResultScanner
	begin    func(*schema.Job) error
	deliver  func(Part) error

	isPartial bool
	deadline  time.Time // of CollectPartial

	position   uint64    // of the last result read
	read       int       // how many results lie up to there
	lastResult time.Time // when the present silence began

	plan      *plan     // nil until the first result
	delivered *assembly // likewise
	lostBlob  error     // why a result was last skipped
	failure   error     // of the first job that CollectPartial has passed over
}

const pollInterval = 100 * time.Millisecond

var (
	errGone       = errors.New("the batch has no job left, and results have expired or were removed")
	errUnattended = errors.New("jobs are still queued, and no worker is up")
	errDeadline   = errors.New("jobs are still queued, and the time is up")
)

// scan is the outcome of one request for results.
type scan struct {
	results []queue.StoredResult
	err     error
}

// startScan asks for the next results in the background.
func (c *collection) startScan(ctx context.Context) <-chan scan {
	done := make(chan scan, 1)
	position := c.position
	go func() {
		results, err := c.scanner.After(ctx, position)
		done <- scan{results, err}
	}()
	return done
}

// run reads results until the whole batch is delivered. The next ones travel while some are being delivered.
func (c *collection) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.lastResult = time.Now()
	next := c.startScan(ctx)
	for {
		found := <-next
		err := found.err
		if err == nil && len(found.results) == 0 {
			err = c.wait(ctx)
		}
		if err != nil {
			return err
		}
		c.advance(found.results)
		next = c.startScan(ctx)
		for _, result := range found.results {
			err := c.accept(ctx, result.Data)
			if err != nil || c.delivered != nil && c.delivered.whole() {
				cancel()
				<-next
				return err
			}
		}
	}
}

// advance moves the position past some results.
func (c *collection) advance(results []queue.StoredResult) {
	if len(results) == 0 {
		return
	}
	c.position = results[len(results)-1].Position
	c.read += len(results)
	c.lastResult = time.Now()
}

// wait pauses before the next look for a result. It returns errGone if none can come.
func (c *collection) wait(ctx context.Context) error {
	jobs, results, err := c.queue.Stored(ctx, c.tag)
	if err != nil {
		return err
	}
	// Results that expired after they were read make the count too small, so look once more.
	if jobs == 0 && results <= c.read && !c.mayHaveMore(ctx) {
		return errGone
	}
	if time.Since(c.lastResult) >= watchInterval {
		if jobs == 0 {
			// There are results, but none after the position. The stream was created again, and counts from 1 again.
			c.position = 0
			c.read = 0
			c.lastResult = time.Now()
		} else {
			c.producer.explainSilence(ctx, c.producer.routes[0], c.batch, time.Since(c.lastResult))
		}
	}
	if c.isPartial && jobs > 0 && results <= c.read {
		if err := c.checkWorthWaiting(ctx); err != nil {
			return err
		}
	}
	select {
	case <-time.After(pollInterval):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// checkWorthWaiting returns why CollectPartial should stop waiting for queued jobs, or nil.
func (c *collection) checkWorthWaiting(ctx context.Context) error {
	const workerStartTime = 3 * time.Second // a script may have started the worker just before
	if !c.deadline.IsZero() && time.Now().After(c.deadline) {
		return errDeadline
	}
	if time.Since(c.producer.created) < workerStartTime {
		return nil
	}
	workers, ackWait := c.queue.Attend(ctx)
	// The jobs of a worker that has died count as held until another worker asks for them.
	if workers == queue.NoWorker || workers == queue.SilentWorkers && time.Since(c.lastResult) > ackWait {
		return errUnattended
	}
	return nil
}

func (c *collection) mayHaveMore(ctx context.Context) bool {
	results, err := c.scanner.After(ctx, c.position)
	return len(results) > 0 || err != nil
}

// accept delivers a result, unless it is a repeat or its blob is lost.
func (c *collection) accept(ctx context.Context, message []byte) error {
	result, meta, err := decodeResult(message)
	if err != nil {
		return c.passOver(err) // the result of a job that has crashed too many workers has no meta
	}
	if c.plan == nil {
		if err := c.start(ctx, meta); err != nil {
			return err
		}
	}
	if meta.First >= c.plan.split.Units() || c.delivered.has(meta.First) {
		return nil
	}
	planned, job := c.plan.jobAt(meta.First)
	part, err := loadPart(ctx, c.queue, c.tag, &job, result)
	_, outputIsLost := errors.AsType[*place.LostError](err)
	// The job is gone, so only its meta can tell whether it named blobs.
	hadBlobs := meta.Footprint != nil && meta.Footprint[inputStream] > 0
	if outputIsLost || hadBlobs && isInputNotFound(result) {
		c.lostBlob = err // another worker may have answered the same job, so read on
		return nil
	}
	if err != nil {
		return c.passOver(fmt.Errorf("the job from array %d on: %w", planned.FirstArray, err))
	}
	part.Way = wayStored
	part.WhyStored = whyDetached
	return c.delivered.add(&planned, part, c.deliver)
}

// passOver returns nil for the error of a failed job that CollectPartial can do without. It returns any other error as it is.
func (c *collection) passOver(err error) error {
	if !c.isPartial || !isJobFailure(err) {
		return err
	}
	c.failure = cmp.Or(c.failure, err)
	return nil
}

// start rebuilds the batch's plan from the description in a result's meta, and calls begin.
func (c *collection) start(ctx context.Context, meta jobMeta) error {
	if meta.isOnlyForPython() {
		return fmt.Errorf("only Python can finish this batch; call client.collect(%q) there", c.batch.ID())
	}
	var sizes schema.Sizes
	job, err := schema.DecodeJob(meta.Batch)
	if err == nil {
		if err := c.loadLongWindow(ctx, job, meta.Window); err != nil {
			return err
		}
		sizes, err = job.Sizes()
	}
	if err != nil {
		return fmt.Errorf("a result does not describe its batch: %s", err.Error())
	}
	splitPlan := split.Restore(op.TaskOf(sizes), meta.PerJob, meta.PerPiece)
	c.plan = newPlan(job, sizes, splitPlan)
	c.delivered = newAssembly(splitPlan)
	return c.begin(job)
}
