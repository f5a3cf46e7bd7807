package queue

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// Withdraw removes the jobs, the results and the blobs whose tag matches a
// pattern, also after ctx has ended. Results that may have other readers stay.
func (q *Queue) Withdraw(ctx context.Context, pattern string) error {
	if err := q.purge(ctx, q.jobs, pattern); err != nil {
		return err
	}
	// With the jobs gone, no more of the rest will come.
	var group errgroup.Group
	group.Go(func() error { return q.Inputs.Remove(ctx, pattern, "*") })
	if !q.SharesResults() {
		group.Go(func() error { return q.purge(ctx, q.results, pattern) })
		group.Go(func() error { return q.Outputs.Remove(ctx, pattern, "*") })
	}
	return group.Wait()
}

// RemoveBatch removes a batch's jobs, results, blobs and record, also after ctx has ended. It does not need Open.
// With keepShared, it leaves results that may have other readers, as Withdraw does.
func (q *Queue) RemoveBatch(ctx context.Context, batch BatchKey, keepShared bool) error {
	tag := batch.Tag()
	purgeTags := func(s *stream) error {
		if err := q.purge(ctx, s, tag+".>"); err != nil {
			return err
		}
		if s == q.Inputs.stream || s == q.Outputs.stream { // a blob's subject always goes on after its tag
			return nil
		}
		return q.purge(ctx, s, tag)
	}
	if err := purgeTags(q.jobs); err != nil {
		return err
	}
	// With the jobs gone, no more of the rest will come.
	var group errgroup.Group
	group.Go(func() error { return purgeTags(q.Inputs.stream) })
	if !keepShared {
		group.Go(func() error { return purgeTags(q.results) })
		group.Go(func() error { return purgeTags(q.Outputs.stream) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	q.RemoveRecord(batch)
	return nil
}

// purgeTimeout outlasts the election of a leader.
const purgeTimeout = 15 * time.Second

// purge removes the messages whose subject matches a pattern. Once ctx has ended it still tries, but only briefly.
func (q *Queue) purge(ctx context.Context, s *stream, pattern string) error {
	retrying, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	err := q.retry(retrying, func() error {
		if !q.conn.IsConnected() {
			return nats.ErrDisconnected
		}
		return q.purgeOnce(ctx, s, pattern) // on a slow link, one try may take longer than purgeTimeout
	})
	if err != nil && ctx.Err() != nil {
		return q.tryBriefly(func(ctx context.Context) error { return q.purgeOnce(ctx, s, pattern) })
	}
	return err
}

func (q *Queue) purgeOnce(ctx context.Context, s *stream, pattern string) error {
	found, err := q.lookUp(ctx, s)
	if found == nil {
		return err
	}
	return q.request(ctx, func(ctx context.Context) error {
		return found.Purge(ctx, jetstream.WithPurgeSubject(s.purgeSubject(pattern)))
	})
}

// tryBriefly makes one try, for a caller that is shutting down. It makes none if the server is gone,
// or if such a try has just timed out: with a server that is switched off, each would wait in turn.
func (q *Queue) tryBriefly(f func(context.Context) error) error {
	last := q.lastTimeout.Load()
	justTimedOut := last != nil && time.Since(*last) < requestTimeout
	if justTimedOut || !q.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	err := f(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		q.lastTimeout.Store(new(time.Now()))
	}
	return err
}
