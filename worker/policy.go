package worker

// This file decides whose jobs a worker takes out of order. It talks to nothing, and is given the time.

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
)

// weightOf returns the share of a busy device that a priority gives, relative to the others.
func weightOf(p queue.Priority) float64 {
	switch p {
	case queue.Low:
		return 1
	case queue.High:
		return 16
	default:
		return 4
	}
}

// usageWindow is the time in which past usage fades to about a third.
const usageWindow = time.Second

// usage is a group's recent time on the device.
type usage struct {
	recent   float64 // seconds, each counted less the older it is
	total    time.Duration
	measured time.Time
}

// measure takes in the group's total time on the device so far.
func (u *usage) measure(total time.Duration, now time.Time) {
	u.recent *= math.Exp(-float64(now.Sub(u.measured)) / float64(usageWindow))
	u.recent += (total - u.total).Seconds()
	u.total = total
	u.measured = now
}

// standing is how a group that has jobs in a queue fares at this worker.
type standing struct {
	queue.Group
	weight        float64
	served        float64 // its recent usage, divided by its weight
	isUnderServed bool    // that is clearly less than another group's
	isDelivered   bool    // the consumer is delivering its jobs
	isFirst       bool    // the consumer's last job was its own
	isHeld        bool    // the worker holds some of its jobs

	onlyLoose bool // passedOver has chosen it only for its loose jobs
}

// fairShare is the part of the best served group's usage that counts as the same.
const fairShare = 0.85

// deepBacklog is so many jobs that a group's producer or link cannot be what holds it back.
const deepBacklog = 64

// isFetchBound reports whether fetching limits the group's share: its jobs are quicker to compute than to take out of order.
func (s standing) isFetchBound() bool {
	isComputedHere := s.served > 0
	return s.isUnderServed && isComputedHere && !s.isDelivered && s.Jobs >= deepBacklog
}

// isThrottledFor reports whether to fetch few of this group's jobs, for the sake of a fetch-bound group.
// They would otherwise fill every gap between that group's jobs.
// Throttling can leave the device idle, so it applies only to a group of lower priority.
func (s standing) isThrottledFor(fetchBound standing) bool {
	return s.weight < fetchBound.weight && fairShare*s.served > fetchBound.served
}

// isServedInOrder reports whether the consumer gives the group its share, if it is one of so many.
func (s standing) isServedInOrder(groups int) bool {
	return groups == 1 || s.isDelivered && (s.isFirst || !s.isUnderServed)
}

// passedOver returns the groups that order of arrival does not give their share, the neediest first.
// That includes any with loose jobs, which the consumer may well deliver to the wrong worker again.
func passedOver(standings []standing) []standing {
	var passed []standing
	for _, s := range standings {
		s.onlyLoose = s.isServedInOrder(len(standings))
		if s.HasLoose || !s.onlyLoose {
			passed = append(passed, s)
		}
	}
	slices.SortFunc(passed, func(a, b standing) int {
		return cmp.Or(cmp.Compare(a.served, b.served), cmp.Compare(a.Jobs, b.Jobs), cmp.Compare(a.Name, b.Name))
	})
	return passed
}

const (
	// announceTime is how long the other workers get to learn that a group's jobs may have claims.
	announceTime = watchInterval + watchInterval/4
	// turnLinger is how long a turn is kept after its group's last job. A producer often sends more once it has its first results.
	turnLinger = time.Second
	// firstPause is the time after a try that found no job. It doubles up to watchInterval.
	firstPause = 5 * time.Millisecond
	// suspensionTime is how long a turn is suspended once all its group's jobs are with other workers. A change in their number resumes it.
	suspensionTime = 5 * time.Second

	// These are the most groups of one queue whose jobs a worker takes out of order at one time.
	// A plain client may give each job a tag of its own. A slow worker that gave them all a turn would take the whole queue from faster ones.
	maxBatchTurns = 32
	maxPlainTurns = 4
)

// turn is a group whose jobs the worker takes out of order.
type turn struct {
	standing  standing
	lastSeen  time.Time
	announced time.Time
	nextTry   time.Time
	pause     time.Duration
	resumesAt time.Time // zero unless it is suspended
}

// turns are those of one queue, by their groups' names.
type turns map[string]*turn

// update gives turns to the neediest groups that are passed over, and ends the others' turns.
func (ts turns) update(passed []standing, backlog *queue.Backlog, now time.Time) {
	freeBatchTurns, freePlainTurns := maxBatchTurns, maxPlainTurns
	for _, s := range passed {
		t := ts[s.Name]
		if t != nil && t.staysSuspended(s, now) {
			t.lastSeen = now
			continue
		}
		free := &freePlainTurns
		if s.IsBatch {
			free = &freeBatchTurns
		}
		if *free == 0 {
			continue
		}
		*free--
		if t == nil {
			t = &turn{nextTry: now.Add(announceTime)}
			ts[s.Name] = t
		}
		if t.isSuspended() {
			t.resumesAt = time.Time{}
			t.nextTry = now.Add(announceTime)
		}
		t.standing = s
		t.lastSeen = now
	}
	for name, t := range ts {
		if t.lastSeen.Equal(now) {
			continue
		}
		mayReturn := backlog.LacksGroup(name) && queue.IsProducers(name) && now.Sub(t.lastSeen) < turnLinger
		if mayReturn && !t.isSuspended() && freeBatchTurns > 0 {
			t.standing.Jobs = 0
			freeBatchTurns--
		} else {
			delete(ts, name)
		}
	}
}

func (t *turn) isSuspended() bool { return !t.resumesAt.IsZero() }

// staysSuspended reports whether the turn is suspended, and its group's new standing gives no reason to resume it.
func (t *turn) staysSuspended(s standing, now time.Time) bool {
	return now.Before(t.resumesAt) && s.Jobs == t.standing.Jobs && !s.HasLoose && !s.isHeld
}

// tried notes how many jobs a try has found, and whether it has shown that none is waiting.
func (t *turn) tried(found int, isNoneWaiting bool, now time.Time) {
	t.pause = min(max(2*t.pause, firstPause), watchInterval)
	if found > 0 {
		t.pause = 0
	}
	t.nextTry = now.Add(t.pause)
	// Otherwise every worker would keep asking for every batch that the others are computing.
	areAllElsewhere := isNoneWaiting && t.standing.Jobs > 0 && !t.standing.isHeld && !t.standing.onlyLoose
	if areAllElsewhere && t.pause == watchInterval {
		t.resumesAt = now.Add(suspensionTime)
	}
}
