package worker

// This file is the part of admission that decides when a held job may start.

import (
	"context"
	"time"
)

const (
	// maxWorkingBytes bounds the blobs and outputs of one group's jobs that are being computed. A larger job runs alone in its group.
	maxWorkingBytes = 256 << 20

	// Slots are counted in eighths. A job of up to smallJobBytes takes one eighth,
	// so that many can share a launch. Any other takes a whole slot or more.
	eighthsPerSlot = 8
	smallJobBytes  = 256 << 10

	// maxSlotWait is how long a job waits for slots before the worker considers handing it back.
	maxSlotWait = 2 * time.Second
	// maxCallWait is how long a call waits for slots before the worker says that it is busy.
	maxCallWait = 50 * time.Millisecond
)

// acquire waits until the job has the slots for so many bytes. It may be called again with a better estimate.
// It returns errDeclined if the worker is stopping, or if the job was fetched when jobs were quick and they have turned slow.
func (a *admission) acquire(taking context.Context, t *task, bytes int) error {
	return a.acquireBy(t, bytes, func(eighths int64) bool {
		return taking.Err() == nil && (t.group.freeEighths.TryAcquire(eighths) || a.waitForSlots(taking, t, eighths))
	})
}

// acquireToFinish is acquire for a job that has its samples, which handing it back would waste. It waits as long as working lasts.
func (a *admission) acquireToFinish(working context.Context, t *task, bytes int) error {
	return a.acquireBy(t, bytes, func(eighths int64) bool { return t.group.freeEighths.Acquire(working, eighths) == nil })
}

// acquireBy calls take unless the job has enough slots already. take reports whether it got them.
func (a *admission) acquireBy(t *task, bytes int, take func(eighths int64) bool) error {
	eighths := a.eighthsFor(bytes)

	a.mu.Lock()
	job := a.held[t]
	job.small = job.small && bytes <= smallJobBytes
	if job.acquired >= eighths {
		a.mu.Unlock()
		return nil
	}
	a.releaseSlots(t) // two jobs that kept some slots while they waited for more could block each other
	job.wanted = eighths
	a.mu.Unlock()

	if !take(eighths) {
		return errDeclined
	}
	a.mu.Lock()
	job.acquired = eighths
	a.mu.Unlock()
	return nil
}

// withoutSlots frees the job's slots, calls wait, and then takes them again. It returns errDeclined if wait reports false.
func (a *admission) withoutSlots(taking context.Context, t *task, wait func() bool) error {
	a.mu.Lock()
	job := a.held[t]
	eighths := job.acquired
	a.releaseSlots(t)
	job.wanted = eighths // so that it counts as before
	a.mu.Unlock()

	if !wait() || eighths > 0 && t.group.freeEighths.Acquire(taking, eighths) != nil {
		return errDeclined
	}
	a.mu.Lock()
	job.acquired = eighths
	a.mu.Unlock()
	return nil
}

// awaitsTransfer frees the slots of a direct job, which needs none until its samples are in.
func (a *admission) awaitsTransfer(t *task) {
	a.mu.Lock()
	defer a.mu.Unlock()
	job := a.held[t]
	a.releaseSlots(t)
	job.transfer = t.transfer
	job.small = false
}

// eighthsFor returns a job's share of the slots, which is its share of maxWorkingBytes, rounded up.
func (a *admission) eighthsFor(bytes int) int64 {
	if bytes <= smallJobBytes {
		return 1
	}
	counted := int64(min(bytes, maxWorkingBytes))
	eighths := (counted*a.totalEighths + maxWorkingBytes - 1) / maxWorkingBytes
	return max(eighths, eighthsPerSlot)
}

// waitForSlots reports whether the job got its slots. It gives up on a job that waits
// while too many are held, but never on the next in line, or one that needs every slot might never start.
func (a *admission) waitForSlots(taking context.Context, t *task, eighths int64) bool {
	for {
		select {
		case t.group.nextInLine <- struct{}{}:
			err := t.group.freeEighths.Acquire(taking, eighths)
			<-t.group.nextInLine
			return err == nil
		case <-taking.Done():
			return false
		case <-time.After(maxSlotWait):
			a.adaptLimits(t, maxSlotWait)
			if a.isOverLimit(t) {
				return false
			}
		}
	}
}

// isOverLimit reports whether too many jobs are held that came as this one did.
func (a *admission) isOverLimit(t *task) bool {
	if t.message.IsOutOfOrder() {
		return a.pickable(t.route, t.group.name) < 0
	}
	return a.fetchable(t.route) < 0
}

// releaseSlots frees all of a job's slots. The caller holds a.mu.
func (a *admission) releaseSlots(t *task) {
	job := a.held[t]
	if job.acquired > 0 {
		t.group.freeEighths.Release(job.acquired)
	}
	job.acquired = 0
	job.wanted = 0
}
