package worker

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// maxHeldBytes bounds the jobs held or asked for from one queue. Each counts as
	// a message of the largest size, unless it is known to be small.
	maxHeldBytes = 256 << 20
	// maxHeld bounds all the jobs that are held, also those that count against no other limit.
	maxHeld = 4 * queue.MaxPull
	// maxWorkingBytes bounds the blobs and outputs of the jobs being computed. A larger job runs alone.
	maxWorkingBytes = 256 << 20

	// Slots are counted in eighths. A job of up to smallJobBytes takes one eighth,
	// so that many can share a launch. Any other takes a whole slot or more.
	eighthsPerSlot = 8
	smallJobBytes  = 256 << 10

	// quickJobTime is the time from arrival to result below which a worker fetches further ahead.
	quickJobTime = 100 * time.Millisecond

	// While links are the limit, a worker needs transfers with several producers at once to keep its own link busy.
	// So this many direct jobs do not count as held while their samples travel, once that has taken slowTransferTime.
	spareTransfers   = 12
	slowTransferTime = 30 * time.Millisecond

	// maxSlotWait is how long a job waits for slots before the worker considers handing it back.
	maxSlotWait = 2 * time.Second
	// maxCallWait is how long a call waits for slots before the worker says that it is busy.
	maxCallWait = 50 * time.Millisecond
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

	transfer *direct.Transfer // nil unless the job is direct

	small       bool
	computed    bool
	answered    bool // its result is stored, and only its acknowledgement is left
	handingBack bool
}

func newAdmission(slots, minHeld int, routes []*route) *admission {
	maxMessageBytes := 0
	for _, r := range routes {
		maxMessageBytes = max(maxMessageBytes, r.queue.Limits().Job)
	}
	maxLargeHeld := min(max(64, slots), queue.MaxPull, maxHeldBytes/maxMessageBytes)
	maxLargeHeld = max(maxLargeHeld, 2)
	minHeld = min(minHeld, maxLargeHeld)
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
	spare := spareTransfers
	for t, job := range a.held {
		onlyPublishing := job.computed && job.acquired == 0
		if onlyPublishing && t.route != r {
			continue // a result that waits for space in one queue's stream must not hold up another queue
		}
		if job.answered || job.transfer != nil && job.transfer.IsStalled() {
			continue // nor must a slow link's round trips, or a producer that has stopped
		}
		isInTransfer := job.transfer != nil && job.wanted == 0
		if isInTransfer && spare > 0 && time.Since(t.message.Arrived) > slowTransferTime {
			spare--
			continue
		}
		count := int(max(job.wanted/eighthsPerSlot, 1)) // a job of several slots counts as that many jobs
		all += count
		if !job.small {
			large += count
		}
	}
	return min(a.heldLimit-all, a.maxLargeHeld-large, maxHeld-len(a.held))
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
	return a.acquireBy(t, bytes, func(eighths int64) bool {
		return taking.Err() == nil && (a.freeEighths.TryAcquire(eighths) || a.waitForSlots(taking, t, eighths))
	})
}

// acquireToFinish is acquire for a job that has its samples, which handing it back would waste. It waits as long as working lasts.
func (a *admission) acquireToFinish(working context.Context, t *task, bytes int) error {
	return a.acquireBy(t, bytes, func(eighths int64) bool { return a.freeEighths.Acquire(working, eighths) == nil })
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
	a.releaseSlots(job) // two jobs that kept some slots while they waited for more could block each other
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

// acquireForCall takes the slots for a call of so many bytes. It returns nil if they are not free within maxCallWait.
func (a *admission) acquireForCall(taking context.Context, bytes int) (release func()) {
	eighths := a.eighthsFor(bytes)
	if !a.freeEighths.TryAcquire(eighths) {
		ctx, cancel := context.WithTimeout(taking, maxCallWait)
		defer cancel()
		if a.freeEighths.Acquire(ctx, eighths) != nil {
			return nil
		}
	}
	return func() { a.freeEighths.Release(eighths) }
}

// awaitsTransfer frees the slots of a direct job, which needs none until its samples are in.
func (a *admission) awaitsTransfer(t *task) {
	a.mu.Lock()
	defer a.mu.Unlock()
	job := a.held[t]
	a.releaseSlots(job)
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

// computed notes that a job has its result. The job keeps its slots only if they stand for the memory of a large output.
func (a *admission) computed(t *task, keepsSlots bool) {
	a.mu.Lock()
	job := a.held[t]
	job.computed = true
	if !keepsSlots {
		a.releaseSlots(job)
	}
	a.mu.Unlock()

	a.adaptLimit(time.Since(t.message.Arrived))
	if len(a.routes) > 1 { // the job may no longer count against the other routes
		a.wakeFetchers()
	}
}

// answered notes that a job's result is stored.
func (a *admission) answered(t *task) {
	a.mu.Lock()
	a.held[t].answered = true
	a.mu.Unlock()
	a.wakeFetchers()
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
