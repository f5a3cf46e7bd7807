package producer

import (
	"context"
	"time"

	"go.uber.org/zap"
)

// watchInterval is how long a batch goes without a result before the producer looks for the reason.
const watchInterval = time.Second

// watch runs until ctx ends. Whenever no result has come for a while, it logs why, and has lost jobs sent again.
func (b *batch) watch(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	var received int64
	lastResult := time.Now()
	for {
		if now := b.received.Load(); now != received {
			received = now
			lastResult = time.Now()
		} else {
			for _, r := range b.sender.routes {
				b.checkSilentRoute(ctx, r, received, watchInterval+time.Since(lastResult))
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// checkSilentRoute is for a batch that has had no result since it had received so many.
func (b *batch) checkSilentRoute(ctx context.Context, r *route, received int64, silence time.Duration) {
	waiting := b.waitingAttempts(r)
	if len(waiting) == 0 {
		return
	}
	p := b.sender.producer
	if !r.holdsNothing(ctx, b.sender.tag) {
		p.explainSilence(ctx, r, b.listing.batch, silence)
		return
	}
	// Whoever cancels a batch stores the cancellation before purging the jobs.
	if err := p.lookForCancellation(ctx, b.listing.batch, 0); err != nil {
		b.fail(err)
		return
	}
	if b.received.Load() == received {
		b.reportLost(waiting)
	}
}

// waitingAttempts returns the attempts that a route's server has taken, and that have no result yet.
func (b *batch) waitingAttempts(r *route) []*attempt {
	b.mu.Lock()
	defer b.mu.Unlock()
	var waiting []*attempt
	for _, a := range b.attempts {
		if a.route == r && a.stored.Load() && len(a.results) == 0 {
			waiting = append(waiting, a)
		}
	}
	return waiting
}

// reportLost tells each attempt that its job must be sent again.
func (b *batch) reportLost(attempts []*attempt) {
	b.sender.producer.log.Warn("jobs are gone from the server with no result; sending them again", zap.Int("jobs", len(attempts)))
	for _, a := range attempts {
		a.stored.Store(false)
		a.lost <- struct{}{}
	}
}

// holdsNothing reports whether the server is known to hold no job of a batch, and no unread result.
func (r *route) holdsNothing(ctx context.Context, tag string) bool {
	jobs, results, err := r.queue.Stored(ctx, tag)
	if err != nil || jobs > 0 {
		return false
	}
	if r.queue.SharesResults() { // such a stream also keeps the results that have been read
		results, err = r.results.Unread(ctx)
	}
	return err == nil && results == 0
}
