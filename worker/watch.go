package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// watchInterval is how often a worker that has jobs looks at each of its queues.
	watchInterval = 200 * time.Millisecond
	// maxWatchPause is the longest time between two looks, unless the worker is idle or the tags are many.
	maxWatchPause = 2 * time.Second
)

// watchPause returns the time until the next look. It follows the time that the last one took, so that many workers or tags cannot swamp a server.
func watchPause(took time.Duration, tags int) time.Duration {
	if tags >= queue.ManyTags {
		return max(4*took, watchInterval)
	}
	return min(max(took, watchInterval), maxWatchPause)
}

// view is what a worker last saw of a queue. It is never changed.
type view struct {
	*queue.Backlog
	// hasWaiting means that some job seems to be with no worker. With only one group to serve, the worker does not ask.
	hasWaiting bool
	passedOver []standing
	unmet      map[string]queue.UnmetNeed
}

// idlePause returns the time until a worker that has no jobs looks again. The consumer brings it work,
// so it need not follow what others do. But it must learn of needs that it meets, before their jobs fail.
func (v *view) idlePause(ackWait time.Duration) time.Duration {
	switch {
	case v.hasWaiting:
		return 0
	case len(v.Groups) > 0:
		return min(maxWatchPause, ackWait/4)
	}
	return ackWait / 4
}

// watch keeps a route's view up to date, and acts on it, until ctx ends.
func (w *worker) watch(ctx context.Context, r *route) {
	pause := watchInterval
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = watchInterval
		last := r.view.Load()
		isIdle := !w.admission.isActiveSince(last.Began) && r.unmet.isEmpty()
		if isIdle && time.Since(last.Began) < last.idlePause(r.jobs.AckWait()) {
			continue
		}
		began := time.Now()
		if err := w.look(ctx, r); err != nil {
			w.log.Debug("looking at the queue", zap.String("queue", r.queue.Name), zap.Error(err))
		}
		pause = watchPause(time.Since(began), len(r.view.Load().Tags))
	}
}

// look replaces a route's view.
func (w *worker) look(ctx context.Context, r *route) error {
	backlog, err := r.queue.Backlog(ctx)
	if err != nil {
		return err
	}
	last := r.view.Load()
	w.dropWithdrawn(r, last.Backlog, backlog)
	r.queue.RemoveLeftMarks(ctx, backlog)

	v := &view{Backlog: backlog, unmet: r.queue.ReadUnmet(ctx, backlog.Marks, last.unmet)}
	w.markNeeds(r, v)
	standings := w.admission.reviewGroups(r, backlog, time.Now())
	v.hasWaiting = slices.ContainsFunc(standings, func(s standing) bool { return s.HasLoose })
	if !v.hasWaiting && (len(standings) > 1 || w.admission.isHeldUp(r, backlog)) {
		undelivered, _ := r.jobs.Undelivered(ctx) // the next look tries again
		v.hasWaiting = undelivered > 0
	}
	if v.hasWaiting {
		v.passedOver = passedOver(standings)
	}
	r.view.Store(v)
	signal(r.wakeTurns)
	if v.hasWaiting {
		signal(r.wake)
	}
	return nil
}

// errWithdrawn ends a job that nobody wants any more.
var errWithdrawn = errors.New("the job was withdrawn")

// dropWithdrawn ends the held jobs whose batch is cancelled, or whose tag has no jobs in the queue.
// A tag must be missing twice, because a consumer on another server can be a moment ahead of the stream's leader.
// A mistake loses nothing, since a job that is dropped is not acknowledged.
func (w *worker) dropWithdrawn(r *route, earlier, latest *queue.Backlog) {
	for _, t := range w.admission.heldFrom(r) {
		tag := t.message.Tag
		isGone := earlier.LacksTag(tag) && latest.LacksTag(tag)
		if t.message.Arrived.Before(earlier.Began) && (isGone || r.batches.Cancelled(tag)) {
			t.drop()
		}
	}
}
