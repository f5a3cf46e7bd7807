package producer

import (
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
// its params. It then calls deliver as Stream does. It removes nothing, so it can be
// called again, from anywhere, until Remove is called.
func (p *Producer) Collect(ctx context.Context, id string, begin func(*schema.Job) error, deliver func(Part) error) error {
	tag, err := queue.DetachedTag(id)
	if err != nil {
		return err
	}
	ctx, cancel := p.whileAlive(ctx)
	defer cancel(nil)
	c := &collection{producer: p, queue: p.queue, tag: tag, scanner: p.queue.ScanResults(tag), begin: begin, deliver: deliver}
	err = c.run(ctx)
	if c.delivered != nil {
		c.delivered.close()
	}
	if err == nil {
		return nil
	}
	isGone := errors.Is(err, errGone)
	if !isGone && ctx.Err() == nil {
		return err
	}
	// The wait has ended with results missing. Say which.
	switch {
	case c.lostBlob != nil:
		return c.delivered.missing(fmt.Errorf("%w (%w)", err, c.lostBlob))
	case c.delivered != nil:
		return c.delivered.missing(err)
	case isGone:
		return fmt.Errorf("queue %s holds no batch %s; it was collected, has expired, or is on another queue or server", p.queue.Name, id)
	default:
		return fmt.Errorf("%w: all of the batch's arrays are missing", err)
	}
}

// Remove removes a detached batch: its queued jobs, its results and its blobs.
func (p *Producer) Remove(ctx context.Context, id string) error {
	tag, err := queue.DetachedTag(id)
	if err != nil {
		return err
	}
	return p.queue.Withdraw(ctx, tag)
}

// collection is one call of Collect. It reads results by their position in the
// stream, which unlike a consumer leaves nothing on the server.
type collection struct {
	producer *Producer
	queue    *queue.Queue
	tag      string
	scanner  *queue.ResultScanner
	begin    func(*schema.Job) error
	deliver  func(Part) error

	position   uint64    // of the last result read
	read       int       // how many results lie up to there
	lastResult time.Time // when the present silence began
	explained  bool      // the reason for this silence has been logged

	plan      *plan     // nil until the first result
	delivered *assembly // likewise
	lostBlob  error     // why a result was last skipped
}

const pollInterval = 100 * time.Millisecond

var errGone = errors.New("the batch has no job left, and results have expired or were removed")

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
			if err != nil || c.delivered.whole() {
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
	c.explained = false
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
		} else if !c.explained {
			c.explained = c.producer.explainSilence(ctx, c.queue, c.lastResult)
		}
	}
	select {
	case <-time.After(pollInterval):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *collection) mayHaveMore(ctx context.Context) bool {
	results, err := c.scanner.After(ctx, c.position)
	return len(results) > 0 || err != nil
}

// accept delivers a result, unless it is a repeat or its blob is lost.
func (c *collection) accept(ctx context.Context, message []byte) error {
	result, meta, err := decodeResult(message)
	if err != nil {
		return err
	}
	if c.plan == nil {
		if err := c.start(meta); err != nil {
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
		return fmt.Errorf("the job from array %d on: %w", planned.FirstArray, err)
	}
	part.Way = wayStored
	part.WhyStored = whyDetached
	return c.delivered.add(&planned, part, c.deliver)
}

// start rebuilds the batch's plan from the description in a result's meta, and calls begin.
func (c *collection) start(meta jobMeta) error {
	var sizes schema.Sizes
	job, err := schema.DecodeJob(meta.Batch)
	if err == nil {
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
