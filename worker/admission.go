package worker

import (
	"context"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// maxLargeBytes bounds the held jobs that are not small, each counted as a message of the largest size.
	maxLargeBytes = 256 << 20
	// maxHeld bounds all the jobs that are held, also those that count against no other limit.
	maxHeld = 4 * queue.MaxPull
	// quickJobTime is the time from arrival to result below which a worker fetches further ahead.
	quickJobTime = 100 * time.Millisecond
	// underServedSlack is added to that for a group that gets too little. With more, a worker would hoard its jobs.
	underServedSlack = time.Second

	// quickAllowance is a group's least allowance after a quick job. A small batch then needs few round trips.
	quickAllowance = 8

	// While links are the limit, a worker needs transfers with several producers at once to keep its own link busy.
	// So this many direct jobs do not count as held while their samples travel, once that has taken slowTransferTime.
	spareTransfers   = 12
	slowTransferTime = 30 * time.Millisecond
)

// admission decides how many jobs a worker fetches, and when each may start.
//
// A job is held from its arrival until it is acknowledged or handed back, and has slots while
// it is computed. Quick jobs must be fetched ahead to hide the network. But slow ones that are
// fetched ahead would wait here while other workers idle. So the limit follows the jobs' speed.
//
// That limit is on the jobs from the consumers. Beyond it, each group that waits behind others has an allowance.
type admission struct {
	totalEighths int64 // of each group
	minHeld      int   // the least that heldLimit falls to
	// maxHeldBytes bounds the messages that are held or asked for within the limit, and again those beyond it.
	// A message counts as one of the largest size until it has arrived.
	maxHeldBytes int

	mu              sync.Mutex
	routes          []*route
	maxMessageBytes int
	maxLargeHeld    int // bounds the held jobs that are not small
	heldLimit       int
	held            map[*task]*heldJob
	groups          map[groupKey]*group
	lastAdded       time.Time
}

// heldJob is what admission knows about a job.
type heldJob struct {
	wanted   int64 // eighths of a slot that it has or waits for
	acquired int64 // eighths that it has

	transfer *direct.Transfer // nil unless the job is direct

	small    bool
	computed bool
	answered bool // its result is stored, and only its acknowledgement is left
	isSilent bool // its progress is no longer reported
}

func newAdmission(slots, minHeld, messageBytes int) *admission {
	return &admission{
		totalEighths: int64(slots) * eighthsPerSlot,
		minHeld:      minHeld,
		maxHeldBytes: messageBytes / 2,
		heldLimit:    minHeld,
		held:         map[*task]*heldJob{},
		groups:       map[groupKey]*group{},
	}
}

func (a *admission) addRoute(r *route) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.routes = append(a.routes, r)
	a.maxMessageBytes = max(a.maxMessageBytes, r.queue.Limits().Job)
	slots := int(a.totalEighths / eighthsPerSlot)
	a.maxLargeHeld = min(max(64, slots), queue.MaxPull, maxLargeBytes/a.maxMessageBytes)
	a.maxLargeHeld = max(a.maxLargeHeld, 2)
	a.minHeld = min(a.minHeld, a.maxLargeHeld)
	a.heldLimit = min(a.heldLimit, a.maxLargeHeld)
}

// fetchable returns how many more jobs may be held from a route's consumer. It is negative if too many are held.
func (a *admission) fetchable(r *route) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	delivered := a.count(r, func(t *task) bool { return !t.message.IsOutOfOrder() })
	free := min(a.heldLimit-delivered.jobs, a.maxLargeHeld-delivered.large, a.messagesIn(a.maxHeldBytes-delivered.bytes), maxHeld-len(a.held))
	if v := r.view.Load(); free <= 0 && v.hasWaiting && a.isHeldUpLocked(r, v.Backlog) {
		// Another queue's jobs have used the limit up. Which group comes next is not known, so go by the last.
		own := a.count(r, func(t *task) bool { return t.route == r && !t.message.IsOutOfOrder() })
		return max(free, a.extraFor(r.lastDelivered, own))
	}
	return free
}

// pickable returns how many more of a group's jobs may be taken out of order.
func (a *admission) pickable(r *route, name string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	g := a.groups[keyOf(r, name)]
	return a.extraFor(g, a.count(r, func(t *task) bool { return t.group == g }))
}

// otherPlainGroups counts the plain tags, but for one, that have jobs here which were taken out of a route's order.
func (a *admission) otherPlainGroups(r *route, name string) int {
	tags := map[string]bool{}
	for _, t := range a.heldFrom(r) {
		if m := t.message; m.IsOutOfOrder() && m.Tag != name && !queue.IsBatch(m.Tag) {
			tags[m.Tag] = true
		}
	}
	return len(tags)
}

// extraFor returns how many more jobs a group's allowance has space for. g is nil for a group that has had no job lately.
func (a *admission) extraFor(g *group, own heldCount) int {
	allowance := 1
	if g != nil {
		allowance = g.allowance
	}
	heldBytes := 0
	for t := range a.held {
		heldBytes += len(t.message.Data)
	}
	return min(allowance-own.jobs, a.maxLargeHeld-own.large, a.messagesIn(2*a.maxHeldBytes-heldBytes), maxHeld-len(a.held))
}

// messagesIn returns how many more messages may be asked for. While any bytes are free, one may.
func (a *admission) messagesIn(freeBytes int) int {
	if freeBytes <= 0 {
		return 0
	}
	return max(1, freeBytes/a.maxMessageBytes)
}

// heldCount is some of the held jobs, as the limits count them.
type heldCount struct{ jobs, large, bytes int }

// count counts the held jobs that match, for the fetcher of a route. The caller holds a.mu.
func (a *admission) count(r *route, matches func(*task) bool) heldCount {
	var c heldCount
	spare := spareTransfers
	for t, job := range a.held {
		if !matches(t) {
			continue
		}
		onlyPublishing := job.computed && job.acquired == 0
		if onlyPublishing && t.route != r {
			continue // a result that waits for space in one queue's stream must not hold up another queue
		}
		c.bytes += len(t.message.Data)
		if job.answered || job.transfer != nil && job.transfer.IsStalled() {
			continue // nor must a slow link's round trips, or a producer that has stopped
		}
		isInTransfer := job.transfer != nil && job.wanted == 0
		if isInTransfer && spare > 0 && time.Since(t.message.Arrived) > slowTransferTime {
			spare--
			continue
		}
		count := int(max(job.wanted/eighthsPerSlot, 1)) // a job of several slots counts as that many jobs
		c.jobs += count
		if !job.small {
			c.large += count
		}
	}
	return c
}

// isHeldUp reports whether a route has jobs, while the worker holds some of a group that is not among them.
func (a *admission) isHeldUp(r *route, backlog *queue.Backlog) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.isHeldUpLocked(r, backlog)
}

func (a *admission) isHeldUpLocked(r *route, backlog *queue.Backlog) bool {
	if len(backlog.Groups) == 0 {
		return false
	}
	for t := range a.held {
		if t.route == r {
			continue
		}
		name := t.group.name
		if _, isHereToo := backlog.Groups[name]; !isHereToo || !queue.IsProducers(name) || len(backlog.Groups) > 1 {
			return true
		}
	}
	return false
}

// add begins to hold a job that has arrived, and gives it its group.
func (a *admission) add(t *task) {
	m := t.message
	priority := t.route.batches.Priority(m.Tag)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held[t] = &heldJob{small: len(m.Data) <= smallJobBytes}
	a.lastAdded = m.Arrived
	t.group = a.groupFor(keyOf(t.route, queue.GroupOf(m.Tag)), m.Arrived)
	t.group.held++
	t.group.setPriority(priority)
	if m.Deliveries == 1 {
		t.group.lastDelivered = m.Arrived
		t.route.lastDelivered = t.group
	}
}

// heldFrom returns the jobs that are held from a route.
func (a *admission) heldFrom(r *route) []*task {
	a.mu.Lock()
	defer a.mu.Unlock()
	var tasks []*task
	for t := range a.held {
		if t.route == r {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// isActiveSince reports whether the worker holds a job, or has got one since a moment.
func (a *admission) isActiveSince(moment time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.held) > 0 || a.lastAdded.After(moment)
}

// computed notes that a job has its result. The job keeps its slots only if they stand for the memory of a large output.
func (a *admission) computed(t *task, keepsSlots bool) {
	a.mu.Lock()
	job := a.held[t]
	job.computed = true
	if !keepsSlots {
		a.releaseSlots(t)
	}
	if len(a.routes) > 1 { // the job may no longer count against the other routes
		defer a.wakeFetchers()
	}
	a.mu.Unlock()
	a.adaptLimits(t, time.Since(t.message.Arrived))
}

// answered notes that a job's result is stored.
func (a *admission) answered(t *task) {
	a.mu.Lock()
	a.held[t].answered = true
	a.mu.Unlock()
	a.wakeFetchers()
}

// adaptLimits adapts the limits that a job counts against to the time that it has taken.
func (a *admission) adaptLimits(t *task, sinceArrival time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	g := t.group
	if sinceArrival < quickJobTime && !g.isThrottled {
		g.allowance = max(g.allowance, quickAllowance)
	}
	// The engine shares the device out only between the jobs that it has. So how far ahead a group is fetched follows its share too.
	switch {
	case g.isThrottled:
		sinceArrival = max(sinceArrival, quickJobTime)
	case g.isUnderServed && a.held[t].computed:
		sinceArrival = max(0, sinceArrival-underServedSlack)
	}
	if !t.message.IsOutOfOrder() {
		a.heldLimit = a.adapted(a.heldLimit, sinceArrival)
	}
	// An allowance starts at one job, so that the first worker does not take all the long jobs of a short batch.
	g.allowance = min(a.adapted(g.allowance, sinceArrival), g.allowance+1)
}

// adapted returns a limit raised by one after a quick job, or lowered after a slow one, the more the slower.
func (a *admission) adapted(limit int, sinceArrival time.Duration) int {
	if sinceArrival < quickJobTime {
		return min(limit+1, queue.MaxPull)
	}
	return max(min(limit, a.maxLargeHeld)-int(sinceArrival/quickJobTime), a.minHeld)
}

// remove stops holding a job.
func (a *admission) remove(t *task) {
	a.mu.Lock()
	a.releaseSlots(t)
	delete(a.held, t)
	t.group.held--
	t.group.lastSeen = time.Now()
	a.mu.Unlock()
	a.wakeFetchers()
}

func (a *admission) wakeFetchers() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.routes {
		signal(r.wake)
		if r.hasTurns.Load() {
			signal(r.wakeTurns)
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
			if t.route == r && !job.isSilent {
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
	a.held[t].isSilent = true
}
