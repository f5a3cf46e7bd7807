package worker

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
)

// takeTurns takes the jobs of the groups that a route's consumer passes over, for as long as the worker takes jobs.
func (w *worker) takeTurns(r *route) {
	current := turns{}
	var seen *view
	for w.taking.Err() == nil {
		if v := r.view.Load(); v != seen {
			seen = v
			current.update(v.passedOver, v.Backlog, time.Now())
		}
		if len(current) > 0 && !w.mayPick(r) {
			clear(current)
		}
		var due <-chan time.Time
		if len(current) > 0 {
			due = time.After(w.tryTurns(r, current))
		}
		r.hasTurns.Store(len(current) > 0)
		select {
		case <-w.taking.Done():
		case <-r.wakeTurns:
		case <-due:
		}
	}
}

// mayPick reports whether the route's jobs can be taken out of order. The first time that they cannot, it logs why.
func (w *worker) mayPick(r *route) bool {
	err := r.picker.Check(w.taking)
	if errors.Is(err, queue.ErrInOrder) && !r.isInOrder.Swap(true) {
		w.log.Warn("batches take no turns on this queue", zap.String("queue", r.queue.Name), zap.Error(err))
	}
	return err == nil
}

// tryTurns starts the jobs that are due. It returns the time until more may be, unless a job ends before.
func (w *worker) tryTurns(r *route, current turns) time.Duration {
	wait := watchInterval
	for name, t := range current {
		if t.isSuspended() {
			continue
		}
		if time.Since(t.announced) > queue.WantedFor/3 {
			r.picker.Announce(name, r.view.Load().Marks)
			t.announced = time.Now()
		}
		count := w.admission.pickable(r, name)
		if count <= 0 || w.isCrowded() || r.unmet.isShunned(name, time.Now()) {
			continue
		}
		if !t.standing.IsBatch && w.admission.otherPlainGroups(r, name) >= maxPlainTurns {
			continue // their jobs have outlasted their turns
		}
		if !time.Now().Before(t.nextTry) {
			w.pick(r, t, count)
		}
		wait = min(wait, time.Until(t.nextTry))
	}
	return wait
}

// pick starts up to count jobs of a turn's group.
func (w *worker) pick(r *route, t *turn, count int) {
	if w.taking.Err() != nil {
		return
	}
	// A worker that drains lets a pick end, and then hands the jobs back.
	messages, err := r.picker.Pick(w.working, t.standing.Group, count, t.standing.onlyLoose)
	isNoneWaiting := errors.Is(err, queue.ErrNoneWaiting)
	if err != nil && !isNoneWaiting {
		w.log.Debug("taking jobs out of order", zap.String("queue", r.queue.Name), zap.Error(err))
	}
	for _, message := range messages {
		w.startTask(r, message)
	}
	t.tried(len(messages), isNoneWaiting, time.Now())
}
