package worker

import (
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// A consumer cannot be asked to skip a batch. So a worker that leaves its jobs slows down, or it would download them all.
	leftPerSecond = 4
	leftAtOnce    = 32
	// shunTime is how long a worker takes none of a group's jobs out of order, after it has left one.
	shunTime = time.Second
	// maxPutOff is the longest that a job which was left stays away from the consumer.
	maxPutOff = 2 * time.Second
)

// putOffFor returns how long a job stays away after so many deliveries. The longer, the more jobs behind it get their turn.
func putOffFor(deliveries int) time.Duration {
	const first, doublings = maxPutOff / 32, 5
	if deliveries <= 1 {
		return 0
	}
	return first << min(deliveries-2, doublings)
}

// unmetNeeds are the needs of one queue's jobs that this worker does not meet.
type unmetNeeds struct {
	mu      sync.Mutex
	needs   map[string]*unmetNeed // by their keys
	groups  map[string]time.Time  // when a job of each was last left; the zero time if none was
	leaving *rate.Limiter
}

type unmetNeed struct {
	mark        queue.UnmetNeed
	first, last time.Time // when a job had it
}

func newUnmetNeeds() *unmetNeeds {
	return &unmetNeeds{needs: map[string]*unmetNeed{}, groups: map[string]time.Time{}, leaving: rate.NewLimiter(leftPerSecond, leftAtOnce)}
}

// note records that a job has a need, and returns when the first one did.
func (u *unmetNeeds) note(mark queue.UnmetNeed, now time.Time) (since time.Time, isNew bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	need := u.needs[mark.Key()]
	isNew = need == nil
	if isNew {
		need = &unmetNeed{mark: mark, first: now}
		u.needs[mark.Key()] = need
	}
	need.last = now
	return need.first, isNew
}

// isEmpty reports whether the worker has lacked nothing lately.
func (u *unmetNeeds) isEmpty() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.needs) == 0
}

// isFirstWarning returns true once for each group.
func (u *unmetNeeds) isFirstWarning(group string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	_, isKnown := u.groups[group]
	if !isKnown {
		u.groups[group] = time.Time{}
	}
	return !isKnown
}

// noteLeft records that a job of a group was left to others.
func (u *unmetNeeds) noteLeft(group string, now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.groups[group] = now
	u.leaving.AllowN(now, 1) // jobs that were on their way when the tokens ran out go free
}

// isShunned reports whether a job of the group was left just now.
func (u *unmetNeeds) isShunned(group string, now time.Time) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return now.Sub(u.groups[group]) < shunTime
}

// fetchable returns how many more jobs the worker may take from the consumer, at the risk of leaving them too.
func (u *unmetNeeds) fetchable(now time.Time) int {
	tokens := int(u.leaving.TokensAt(now))
	if tokens == leftAtOnce {
		return math.MaxInt
	}
	return tokens
}

// current returns the needs by their keys. It first forgets those of groups that have gone, and those that no job has had for long.
func (u *unmetNeeds) current(backlog *queue.Backlog, ackWait time.Duration) map[string]queue.UnmetNeed {
	u.mu.Lock()
	defer u.mu.Unlock()
	marks := map[string]queue.UnmetNeed{}
	groups := map[string]bool{}
	for key, need := range u.needs {
		unused := backlog.Began.Sub(need.last)
		isGone := backlog.LacksGroup(need.mark.Group) && need.mark.Group != callsGroup && unused > 0
		if isGone || unused > 2*(ackWait+maxPutOff) {
			delete(u.needs, key)
			continue
		}
		marks[key] = need.mark
		groups[need.mark.Group] = true
	}
	for group := range u.groups {
		if !groups[group] {
			delete(u.groups, group)
		}
	}
	return marks
}
