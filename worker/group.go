package worker

import (
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/transport/queue"
)

// group is the jobs that share one turn at this worker. Each group has its own slots, so
// that another's long jobs keep it from neither them nor the engine, which shares the device out.
type group struct {
	name    string // see queue.GroupOf
	account *engine.Account

	freeEighths    *semaphore.Weighted
	nextInLine     chan struct{} // is full while a job waits on freeEighths
	transferMemory *semaphore.Weighted

	// The mutex of admission guards the rest.
	held int
	// allowance is how many of its jobs may be held whatever else is held. See admission.extraFor.
	allowance     int
	lastSeen      time.Time // when it last had a job here
	lastDelivered time.Time // when it last had one from a consumer
	weight        float64
	usage         usage
	isUnderServed bool // at the last look, another group had clearly more of the device
	isThrottled   bool // at the last look; see standing.isThrottledFor
}

// groupKey tells groups apart. The name of a producer is its own on every queue. Any other tag means something only on its queue.
type groupKey struct {
	route *route
	name  string
}

func keyOf(r *route, name string) groupKey {
	if queue.IsProducers(name) {
		return groupKey{name: name}
	}
	return groupKey{route: r, name: name}
}

// callsGroup is the group of a queue's calls. No tag has a space.
const callsGroup = "all calls"

// forgetGroupsAfter is long enough for a group's usage to have faded.
const forgetGroupsAfter = 5 * usageWindow

// groupFor returns a group, which it creates if it must. The caller holds a.mu.
func (a *admission) groupFor(key groupKey, now time.Time) *group {
	g := a.groups[key]
	if g == nil {
		g = &group{
			name:           key.name,
			account:        engine.NewAccount(),
			freeEighths:    semaphore.NewWeighted(a.totalEighths),
			nextInLine:     make(chan struct{}, 1),
			transferMemory: semaphore.NewWeighted(maxTransferBytes),
			allowance:      1,
			weight:         weightOf(queue.Normal),
			usage:          usage{measured: now},
		}
		g.account.SetWeight(g.weight)
		a.groups[key] = g
	}
	g.lastSeen = now
	return g
}

// groupOfCalls returns the group that a route's calls share.
func (a *admission) groupOfCalls(r *route) *group {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.groupFor(keyOf(r, callsGroup), time.Now())
}

// reviewGroups brings the groups up to date with a route's backlog, and returns how each of the backlog's stands.
func (a *admission) reviewGroups(r *route, backlog *queue.Backlog, now time.Time) []standing {
	a.mu.Lock()
	defer a.mu.Unlock()
	mostServed := 0.0
	for key, g := range a.groups {
		if g.held == 0 && now.Sub(g.lastSeen) > forgetGroupsAfter {
			delete(a.groups, key)
			continue
		}
		g.usage.measure(g.account.Used(), now)
		if g.held > 0 {
			mostServed = max(mostServed, g.served())
		}
	}
	delivered := map[*group]bool{}
	for t := range a.held {
		delivered[t.group] = delivered[t.group] || t.route == r && !t.message.IsOutOfOrder()
	}
	standings := make([]standing, 0, len(backlog.Groups))
	for name, waiting := range backlog.Groups {
		s := standing{Group: waiting}
		if g := a.groups[keyOf(r, name)]; g != nil {
			g.setPriority(r.batches.Priority(name))
			g.isUnderServed = g.served() < fairShare*mostServed
			if g.isUnderServed && g.held >= g.allowance && g.allowance < a.minHeld {
				g.allowance++ // its jobs may be too few to fill its share of the lanes
			}
			s.weight = g.weight
			s.served = g.served()
			s.isUnderServed = g.isUnderServed
			s.isDelivered = delivered[g] || now.Sub(g.lastDelivered) < watchInterval
			s.isFirst = g == r.lastDelivered
			s.isHeld = g.held > 0
		}
		standings = append(standings, s)
	}
	a.markThrottled(r, standings)
	return standings
}

// markThrottled notes which of a route's groups are throttled. The caller holds a.mu.
func (a *admission) markThrottled(r *route, standings []standing) {
	var fetchBound []standing
	for _, s := range standings {
		if s.isFetchBound() {
			fetchBound = append(fetchBound, s)
		}
	}
	for _, s := range standings {
		if g := a.groups[keyOf(r, s.Name)]; g != nil {
			g.isThrottled = slices.ContainsFunc(fetchBound, s.isThrottledFor)
		}
	}
}

// served returns the group's recent time on the device, divided by its weight.
func (g *group) served() float64 { return g.usage.recent / g.weight }

func (g *group) setPriority(p queue.Priority) {
	g.weight = weightOf(p)
	g.account.SetWeight(g.weight)
}
