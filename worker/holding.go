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

	// A job of up to smallBytes takes one part of a slot, so that many can share a launch.
	smallBytes, slotParts = 256 << 10, 8

	// A worker holds more jobs while they are done within soon of arriving, and fewer after.
	soon    = 100 * time.Millisecond
	tooLong = 2 * time.Second
)

// holding is the jobs that a worker has fetched and not yet acknowledged. Quick
// jobs must be fetched ahead to hide the network, but slow ones fetched ahead
// would wait here while other workers idle. So the limit follows their speed.
type holding struct {
	slots   int64 // in parts; a job being computed has one part or more
	free    *semaphore.Weighted
	turn    chan struct{} // is held by the job that starts next
	least   int
	large   int // the most jobs that are not small
	sources []*source

	mu    sync.Mutex
	limit int
	jobs  map[*task]claim
}

// claim is a job's share of the worker.
type claim struct {
	wanted, had int64 // parts of slots
	small       bool
	computed    bool
	silent      bool // it is being handed back
}

func newHolding(slots, maxMessage int, sources []*source) *holding {
	large := max(2, min(max(64, slots), queue.MaxPull, maxHeldBytes/maxMessage))
	return &holding{
		slots: int64(slots) * slotParts, free: semaphore.NewWeighted(int64(slots) * slotParts), turn: make(chan struct{}, 1),
		least: min(slots, large), large: large, limit: min(slots, large),
		sources: sources, jobs: map[*task]claim{},
	}
}

// room returns how many more jobs may be held from a source. It is negative if too many
// are. Results that wait for room in one queue's stream do not hold up another queue.
func (h *holding) room(s *source) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	all, large := h.limit, h.large
	for t, c := range h.jobs {
		if t.source == s || !c.computed || c.had > 0 {
			if all -= int(max(c.wanted/slotParts, 1)); !c.small {
				large -= int(max(c.wanted/slotParts, 1))
			}
		}
	}
	return min(all, large)
}

// change adds a job, or changes its claim, and returns the claim as it was.
func (h *holding) change(t *task, f func(*claim)) claim {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.jobs[t]
	after := before
	f(&after)
	h.jobs[t] = after
	if after.had < before.had {
		h.free.Release(before.had - after.had)
	}
	return before
}

func (h *holding) add(t *task) { h.change(t, func(c *claim) { c.small = len(t.Data) <= smallBytes }) }

// silence ends the job's progress reports, one of which would undo its hand-back.
func (h *holding) silence(t *task) { h.change(t, func(c *claim) { c.silent = true }) }

func (h *holding) remove(t *task) {
	h.change(t, func(c *claim) { c.wanted, c.had = 0, 0 })
	h.mu.Lock()
	delete(h.jobs, t)
	h.mu.Unlock()
	h.wake()
}

func (h *holding) wake() {
	for _, s := range h.sources {
		select {
		case s.freed <- struct{}{}:
		default:
		}
	}
}

// start waits for the slots that a job of so many bytes needs, and reports
// whether it has them. It gives up if the worker is stopping, or if the job was
// fetched when jobs were quick and they have turned slow.
func (h *holding) start(taking context.Context, t *task, bytes int) bool {
	slots := int64(1)
	if bytes > smallBytes {
		slots = max(slotParts, (int64(min(bytes, maxWorkingBytes))*h.slots+maxWorkingBytes-1)/maxWorkingBytes)
	}
	before := h.change(t, func(c *claim) {
		if c.small = c.small && bytes <= smallBytes; c.had < slots {
			c.wanted, c.had = slots, 0 // two jobs that kept some while waiting for more could block each other
		}
	})
	if before.had >= slots {
		return true
	}
	if taking.Err() != nil || !h.free.TryAcquire(slots) && !h.await(taking, t, slots) {
		return false
	}
	h.change(t, func(c *claim) { c.had = slots })
	return true
}

// await never gives up on the job that is next, or one that needs every slot might never start.
func (h *holding) await(taking context.Context, t *task, slots int64) bool {
	for {
		select {
		case h.turn <- struct{}{}:
			defer func() { <-h.turn }()
			return h.free.Acquire(taking, slots) == nil
		case <-taking.Done():
			return false
		case <-time.After(tooLong):
			if h.adapt(tooLong); h.room(t.source) < 0 {
				return false
			}
		}
	}
}

// computed frees the job's slots, unless its output is large, and so keeps their memory.
func (h *holding) computed(t *task, large bool) {
	h.change(t, func(c *claim) {
		if c.computed = true; !large {
			c.wanted, c.had = 0, 0
		}
	})
	if h.adapt(time.Since(t.Arrived)); len(h.sources) > 1 {
		h.wake()
	}
}

// adapt takes the time from a job's arrival until it was computed.
func (h *holding) adapt(took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if took < soon {
		h.limit = min(h.limit+1, queue.MaxPull)
	} else {
		h.limit = max(min(h.limit, h.large)-int(took/soon), h.least)
	}
}

// reportProgress tells the server that a source's jobs are still held, until ctx ends.
func (h *holding) reportProgress(ctx context.Context, s *source) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.jobs.AckWait() / 4):
		}
		h.mu.Lock()
		for t, c := range h.jobs {
			if t.source == s && !c.silent {
				_ = t.InProgress() // at worst the job is done twice
			}
		}
		h.mu.Unlock()
	}
}
