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
		if time.Since(t.announced) > queue.WantedFor/3 {
			r.picker.Announce(name)
			t.announced = time.Now()
		}
		count := w.admission.pickable(r, name)
		if count <= 0 || r.unmet.isShunned(name, time.Now()) {
			continue
		}
		if !time.Now().Before(t.nextTry) {
			t.tried(w.pick(r, t.standing, count), time.Now())
		}
		wait = min(wait, time.Until(t.nextTry))
	}
	return wait
}

// pick starts up to count jobs of a group, and returns how many.
func (w *worker) pick(r *route, s standing, count int) int {
	if w.taking.Err() != nil {
		return 0
	}
	// A pick that was broken off could leave claims behind, so only a failure of the worker ends it.
	messages, err := r.picker.Pick(w.working, s.Group, count, s.onlyLoose)
	if err != nil {
		w.log.Debug("taking jobs out of order", zap.String("queue", r.queue.Name), zap.Error(err))
	}
	for _, message := range messages {
		w.startTask(r, message)
	}
	return len(messages)
}
