package worker

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// maxHeldBytes bounds the jobs held or asked for from one queue. Each counts as
	// a message of the largest size, unless it is known to be small.
	maxHeldBytes = 256 << 20
	// maxWorkingBytes bounds the blobs and outputs of the jobs being computed. A larger job runs alone.
	maxWorkingBytes = 256 << 20

	// Slots are counted in eighths. A job of up to smallJobBytes takes one eighth,
	// so that many can share a launch. Any other takes a whole slot or more.
	eighthsPerSlot = 8
	smallJobBytes  = 256 << 10

	// quickJobTime is the time from arrival to result below which a worker fetches further ahead.
	quickJobTime = 100 * time.Millisecond
	// maxSlotWait is how long a job waits for slots before the worker considers handing it back.
	maxSlotWait = 2 * time.Second
)

// admission decides how many jobs a worker fetches, and when each may start.
//
// A job is held from its arrival until it is acknowledged or handed back, and has slots while
// it is computed. Quick jobs must be fetched ahead to hide the network. But slow ones that are
// fetched ahead would wait here while other workers idle. So the limit follows the jobs' speed.
type admission struct {
	routes []*route

	totalEighths int64
	freeEighths  *semaphore.Weighted
	nextInLine   chan struct{} // is full while a job waits on freeEighths

	minHeld      int // the least that heldLimit falls to
	maxLargeHeld int // bounds the held jobs that are not small

	mu        sync.Mutex
	heldLimit int
	held      map[*task]*heldJob
}

// heldJob is what admission knows about a job.
type heldJob struct {
	wanted   int64 // eighths of a slot that it has or waits for
	acquired int64 // eighths that it has

	small       bool
	computed    bool
	handingBack bool
}

func newAdmission(slots int, routes []*route) *admission {
	maxMessageBytes := 0
	for _, r := range routes {
		maxMessageBytes = max(maxMessageBytes, r.queue.Limits().Job)
	}
	maxLargeHeld := min(max(64, slots), queue.MaxPull, maxHeldBytes/maxMessageBytes)
	maxLargeHeld = max(maxLargeHeld, 2)
	minHeld := min(slots, maxLargeHeld)
	eighths := int64(slots) * eighthsPerSlot
	return &admission{
		routes:       routes,
		totalEighths: eighths,
		freeEighths:  semaphore.NewWeighted(eighths),
		nextInLine:   make(chan struct{}, 1),
		minHeld:      minHeld,
		maxLargeHeld: maxLargeHeld,
		heldLimit:    minHeld,
		held:         map[*task]*heldJob{},
	}
}

// fetchable returns how many more jobs may be held from a route. It is negative if too many are held.
func (a *admission) fetchable(r *route) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	var all, large int
	for t, job := range a.held {
		onlyPublishing := job.computed && job.acquired == 0
		if onlyPublishing && t.route != r {
			continue // a result that waits for space in one queue's stream must not hold up another queue
		}
		count := int(max(job.wanted/eighthsPerSlot, 1)) // a job of several slots counts as that many jobs
		all += count
		if !job.small {
			large += count
		}
	}
	return min(a.heldLimit-all, a.maxLargeHeld-large)
}

// add begins to hold a job that has arrived.
func (a *admission) add(t *task) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held[t] = &heldJob{small: len(t.message.Data) <= smallJobBytes}
}

// acquire waits until the job has the slots for so many bytes. It may be called again with a better estimate.
// It returns errDeclined if the worker is stopping, or if the job was fetched when jobs were quick and they have turned slow.
func (a *admission) acquire(taking context.Context, t *task, bytes int) error {
	eighths := a.eighthsFor(bytes)

	a.mu.Lock()
	job := a.held[t]
	job.small = job.small && bytes <= smallJobBytes
	if job.acquired >= eighths {
		a.mu.Unlock()
		return nil
	}
	a.releaseSlots(job) // two jobs that kept some slots while they waited for more could block each other
	job.wanted = eighths
	a.mu.Unlock()

	if taking.Err() != nil {
		return errDeclined
	}
	if !a.freeEighths.TryAcquire(eighths) && !a.waitForSlots(taking, t, eighths) {
		return errDeclined
	}
	a.mu.Lock()
	job.acquired = eighths
	a.mu.Unlock()
	return nil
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
		case a.nextInLine <- struct{}{}:
			err := a.freeEighths.Acquire(taking, eighths)
			<-a.nextInLine
			return err == nil
		case <-taking.Done():
			return false
		case <-time.After(maxSlotWait):
			a.adaptLimit(maxSlotWait)
			if a.fetchable(t.route) < 0 {
				return false
			}
		}
	}
}

// releaseSlots frees all of a job's slots. The caller holds a.mu.
func (a *admission) releaseSlots(job *heldJob) {
	if job.acquired > 0 {
		a.freeEighths.Release(job.acquired)
	}
	job.acquired = 0
	job.wanted = 0
}

// computed notes that a job has its result. The job keeps its slots only if its output is large, since they stand for that memory.
func (a *admission) computed(t *task, outputIsLarge bool) {
	a.mu.Lock()
	job := a.held[t]
	job.computed = true
	if !outputIsLarge {
		a.releaseSlots(job)
	}
	a.mu.Unlock()

	a.adaptLimit(time.Since(t.message.Arrived))
	if len(a.routes) > 1 { // the job may no longer count against the other routes
		a.wakeFetchers()
	}
}

// adaptLimit raises the limit by one after a quick job, and lowers it after a slow one, the more the slower.
func (a *admission) adaptLimit(sinceArrival time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if sinceArrival < quickJobTime {
		a.heldLimit = min(a.heldLimit+1, queue.MaxPull)
		return
	}
	lowered := min(a.heldLimit, a.maxLargeHeld) - int(sinceArrival/quickJobTime)
	a.heldLimit = max(lowered, a.minHeld)
}

// remove stops holding a job.
func (a *admission) remove(t *task) {
	a.mu.Lock()
	a.releaseSlots(a.held[t])
	delete(a.held, t)
	a.mu.Unlock()
	a.wakeFetchers()
}

func (a *admission) wakeFetchers() {
	for _, r := range a.routes {
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

// reportProgress keeps telling the server that a route's jobs are still held, until ctx ends.
func (a *admission) reportProgress(ctx context.Context, r *route) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(r.jobs.AckWait() / 4):
		}
		a.mu.Lock()
		for t, job := range a.held {
			if t.route == r && !job.handingBack {
				t.message.InProgress()
			}
		}
		a.mu.Unlock()
	}
}

// stopReporting ends the progress reports for a job, because one of them would undo its hand-back.
func (a *admission) stopReporting(t *task) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held[t].handingBack = true
}
