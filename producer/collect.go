package producer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// Collect reads the results of a detached batch, waiting for them as long as ctx
// lasts. It first calls begin with the batch's job, without its samples or its params', and then
// deliver as Stream does. It removes nothing, so it can be called again, from
// anywhere, until Remove is.
func (p *Producer) Collect(ctx context.Context, id string, begin func(*schema.Job) error, deliver func(Part) error) error {
	tag, err := queue.DetachedTag(id)
	if err != nil {
		return err
	}
	ctx, cancel := p.whileAlive(ctx)
	defer cancel(nil)
	c := &collection{Producer: p, tag: tag, begin: begin, deliver: deliver}
	switch err = c.run(ctx); {
	case err == nil, ctx.Err() == nil && !errors.Is(err, errGone):
		return err
	case c.lostBlob != nil:
		return c.delivered.missing(fmt.Errorf("%w (%w)", err, c.lostBlob))
	case c.delivered != nil:
		return c.delivered.missing(err)
	case errors.Is(err, errGone):
		return fmt.Errorf("queue %s holds no batch %s; it was collected, has expired, or is on another queue or server", p.queue.Name, id)
	}
	return fmt.Errorf("%w: all of the batch's arrays are missing", err)
}

// Remove removes a detached batch: its queued jobs, its results and its blobs.
func (p *Producer) Remove(ctx context.Context, id string) error {
	tag, err := queue.DetachedTag(id)
	if err != nil {
		return err
	}
	return p.queue.Withdraw(ctx, tag)
}

// collection is one call of Collect.
type collection struct {
	*Producer
	tag     string
	begin   func(*schema.Job) error
	deliver func(Part) error

	delivered *assembly // nil until the first result
	lostBlob  error
}

const pollEvery = 100 * time.Millisecond

var errGone = errors.New("the batch has no job left, and results have expired or were removed")

// run reads results by their position, which unlike a consumer leaves nothing on the server.
func (c *collection) run(ctx context.Context) error {
	var position uint64
	read, said := 0, false
	for lastHeard := time.Now(); c.delivered == nil || !c.delivered.whole(); {
		message, next, err := c.queue.ResultAfter(ctx, c.tag, position)
		if message != nil {
			position, read, lastHeard, said = next, read+1, time.Now(), false
			err = c.take(ctx, message)
		}
		if err != nil {
			return err
		} else if message != nil {
			continue
		}

		jobs, results, err := c.queue.Stored(ctx, c.tag)
		switch {
		case err != nil:
			return err
		case jobs == 0 && results <= read && !c.hasMore(ctx, position):
			return errGone
		case time.Since(lastHeard) < watchEvery:
		case jobs == 0: // a stream that was created again counts from 1 again
			position, read, lastHeard = 0, 0, time.Now()
		case !said:
			said = c.explainSilence(ctx, c.queue, lastHeard)
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// hasMore looks once more, since results that have expired make a count too small.
func (c *collection) hasMore(ctx context.Context, position uint64) bool {
	message, _, err := c.queue.ResultAfter(ctx, c.tag, position)
	return message != nil || err != nil
}

func (c *collection) take(ctx context.Context, message []byte) error {
	result, meta, err := decodeAnswer(message)
	if err == nil && c.delivered == nil {
		err = c.start(meta)
	}
	if err != nil || meta.First >= c.delivered.units() || c.delivered.has(meta.First) {
		return err
	}
	cut := c.delivered.cutAt(meta.First)
	part, err := open(ctx, c.queue, c.tag, result, &cut.job)
	if isLostBlob(err) { // a repeat may have it
		c.lostBlob = err
		return nil
	} else if err != nil {
		return fmt.Errorf("the job from array %d on: %w", meta.First/c.delivered.pieces(), err)
	}
	return c.delivered.add(cut, part, c.deliver)
}

func (c *collection) start(meta partMeta) error {
	var p *plan
	job, err := schema.DecodeJob(meta.Batch)
	if err == nil {
		p, err = newPlan(job)
	}
	if err != nil {
		return fmt.Errorf("a result does not describe its batch: %s", err.Error())
	}
	p.perPart, p.perPiece = max(1, meta.PerPart), max(0, min(meta.PerPiece, p.grid.Count))
	c.delivered = newAssembly(p)
	return c.begin(job)
}
