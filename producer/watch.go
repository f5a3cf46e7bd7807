package producer

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
)

const watchEvery = time.Second

// watch looks into it whenever no result has come for a while, until ctx ends.
func (b *batch) watch(ctx context.Context) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	var heard int64
	lastHeard, said := time.Now(), map[*route]bool{}
	tick := func() bool {
		select {
		case <-ctx.Done():
			return false
		case <-ticker.C:
			return true
		}
	}
	for going := true; going; going = tick() {
		if now := b.heard.Load(); now != heard {
			heard, lastHeard = now, time.Now()
			clear(said)
			continue
		}
		for _, r := range b.routes {
			stored := b.storedParts(r)
			if len(stored) == 0 {
				continue
			}
			said[r] = said[r] || b.explainSilence(ctx, r.queue, lastHeard)
			if r.holdsNothing(ctx, b.tag) && b.heard.Load() == heard {
				b.log.Warn("jobs are gone from the server with no result; sending them again", zap.Int("jobs", len(stored)))
				for _, p := range stored {
					if p.stored.Swap(false) {
						p.lost <- struct{}{}
					}
				}
			}
		}
	}
}

// explainSilence says why no result comes, if it can tell.
func (p *Producer) explainSilence(ctx context.Context, q *queue.Queue, lastHeard time.Time) (said bool) {
	if q.Unattended(ctx, time.Since(lastHeard)) {
		p.log.Warn("waiting for a worker; `fftq worker` starts one", zap.String("queue", q.Name))
		return true
	}
	stream := q.Clogged(ctx)
	if stream != "" {
		p.log.Warn("waiting for room: results that nobody has collected fill a stream; a larger --stream-bytes makes more", zap.String("stream", stream))
	}
	return stream != ""
}

// storedParts returns the parts that a route's server has taken and that have no result yet.
func (b *batch) storedParts(r *route) []*part {
	b.mu.Lock()
	defer b.mu.Unlock()
	var stored []*part
	for _, p := range b.parts {
		if p.route == r && p.stored.Load() {
			stored = append(stored, p)
		}
	}
	return stored
}

// holdsNothing reports whether the server is known to hold no job of a batch, and no unread result.
func (r *route) holdsNothing(ctx context.Context, tag string) bool {
	jobs, results, err := r.queue.Stored(ctx, tag)
	if err == nil && jobs == 0 && r.queue.Shared() { // such a stream keeps what has been read
		results, err = r.results.Unread(ctx)
	}
	return err == nil && jobs == 0 && results == 0
}
