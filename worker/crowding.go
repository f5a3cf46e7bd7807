package worker

// A job that has nearly all of a worker's memory may run for minutes. Other batches' jobs must not wait for it here while other workers idle.

import (
	"fmt"
	"time"
)

var errCrowdedOut = fmt.Errorf("%w: another batch's job holds nearly all of this worker's memory", errDeclined)

const (
	// crowdedOutFor is how long such a job stays away from the consumer. By then this worker's open pull requests have ended.
	crowdedOutFor = time.Second
	// crowdedPause is how long the worker then takes no jobs, so that another gets this one.
	crowdedPause = crowdedOutFor + crowdedOutFor/2
)

// checkCrowdedOut returns errCrowdedOut if a decoded job would have to wait for another group's job that has nearly all the memory.
// A job that was put off before waits after all, since there may be no other worker.
func (w *worker) checkCrowdedOut(t *task) error {
	if w.isAlone || !t.message.IsNew() || !t.route.queue.KeepsMarks() || !w.memory.crowdsOut(t.group, t.needs.computing) {
		return nil
	}
	w.lastCrowdedOut.Store(new(time.Now()))
	return errCrowdedOut
}

// isCrowded reports whether the worker is to take no jobs for now.
func (w *worker) isCrowded() bool {
	last := w.lastCrowdedOut.Load()
	return last != nil && time.Since(*last) < crowdedPause && w.memory.crowdsOut(nil, w.memory.total)
}
