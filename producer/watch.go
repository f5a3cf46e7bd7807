package producer

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
)

// watchInterval is how long a batch goes without a result before the producer looks for the reason.
const watchInterval = time.Second

// watch runs until ctx ends. Whenever no result has come for a while, it logs why, and has lost jobs sent again.
func (b *batch) watch(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	var received int64
	lastResult := time.Now()
	explained := map[*route]bool{} // during this silence
	for {
		if now := b.received.Load(); now != received {
			received = now
			lastResult = time.Now()
			clear(explained)
		} else {
			for _, r := range b.sender.routes {
				waiting := b.waitingAttempts(r)
				if len(waiting) == 0 {
					continue
				}
				if !explained[r] {
					explained[r] = b.sender.producer.explainSilence(ctx, r.queue, lastResult)
				}
				if r.holdsNothing(ctx, b.sender.tag) && b.received.Load() == received {
					b.reportLost(waiting)
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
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

// explainSilence logs why no result comes, and reports whether it found a reason.
func (p *Producer) explainSilence(ctx context.Context, q *queue.Queue, lastResult time.Time) bool {
	if q.Unattended(ctx, time.Since(lastResult)) {
		p.log.Warn("waiting for a worker; `fftq worker` starts one", zap.String("queue", q.Name))
		return true
	}
	if stream := q.NearlyFullStream(ctx); stream != "" {
		p.log.Warn("waiting for room: results that nobody has collected fill a stream; a larger --stream-bytes makes more", zap.String("stream", stream))
		return true
	}
	return false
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
