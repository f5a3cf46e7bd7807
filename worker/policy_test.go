package worker

import (
	"fmt"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
)

func TestPassedOver(t *testing.T) {
	of := func(name string, jobs int) queue.Group { return queue.Group{Name: name, Jobs: jobs} }
	first := standing{Group: of("first", 100), served: 1, isDelivered: true, isFirst: true}
	for name, c := range map[string]struct {
		standings []standing
		count     int
		neediest  string
	}{
		"alone":                         {standings: []standing{{Group: of("only", 100)}}},
		"alone, with a job put off":     {[]standing{{Group: queue.Group{Name: "only", HasLoose: true}}}, 1, "only"},
		"interleaved, with even shares": {standings: []standing{first, {Group: of("b", 9), served: 0.9, isDelivered: true}}},
		"interleaved, with less":        {[]standing{first, {Group: of("b", 9), served: 0.5, isUnderServed: true, isDelivered: true}}, 1, "b"},
		"behind, even if ahead in time": {[]standing{first, {Group: of("b", 9), served: 2}}, 1, "b"},
		"the least served goes first":   {[]standing{first, {Group: of("b", 1), served: 0.5}, {Group: of("c", 9)}}, 2, "c"},
	} {
		passed := passedOver(c.standings)
		if len(passed) != c.count || c.count > 0 && passed[0].Name != c.neediest {
			t.Errorf("%s: got %v", name, passed)
		}
	}
}

func TestTurnOutlastsAPauseOfItsProducer(t *testing.T) {
	const name = "attached.small"
	start := time.Unix(0, 0)
	ts := turns{}
	ts.update([]standing{{Group: queue.Group{Name: name}}}, &queue.Backlog{Groups: map[string]queue.Group{name: {}}}, start)
	if wait := ts[name].nextTry.Sub(start); wait <= watchInterval {
		t.Errorf("the first try comes after %v, before the other workers have looked", wait)
	}
	ts.update(nil, &queue.Backlog{}, start.Add(turnLinger/2))
	if len(ts) != 1 {
		t.Error("the turn ended with its last job")
	}
	ts.update(nil, &queue.Backlog{}, start.Add(turnLinger))
	if len(ts) != 0 {
		t.Error("the turn has not ended")
	}
}

// singleJobs returns so many plain tags that have one job each.
func singleJobs(count int) []standing {
	var passed []standing
	for i := range count {
		passed = append(passed, standing{Group: queue.Group{Name: fmt.Sprint("job", i), Jobs: 1}})
	}
	return passed
}

func TestBatchIsNotLostAmongSingleJobs(t *testing.T) {
	batch := standing{Group: queue.Group{Name: "attached.small", Jobs: 5, IsBatch: true}}
	ts := turns{}
	ts.update(append(singleJobs(500), batch), &queue.Backlog{}, time.Unix(0, 0))
	if len(ts) != maxPlainTurns+1 || ts[batch.Name] == nil {
		t.Errorf("the turns are %v", ts)
	}
}

func TestTurnIsSuspendedWhileOtherWorkersHaveAllItsJobs(t *testing.T) {
	start := time.Unix(0, 0)
	for name, c := range map[string]struct {
		change         func(*standing)
		later          time.Duration
		staysSuspended bool
	}{
		"nothing changes":  {func(*standing) {}, suspensionTime / 2, true},
		"time passes":      {func(*standing) {}, suspensionTime, false},
		"a job is added":   {func(s *standing) { s.Jobs++ }, watchInterval, false},
		"a job is put off": {func(s *standing) { s.HasLoose = true }, watchInterval, false},
	} {
		passed := singleJobs(maxPlainTurns + 1)
		ts := turns{}
		ts.update(passed, &queue.Backlog{}, start)
		first, contested := ts["job0"], ts["job1"]
		for range 10 {
			first.tried(0, true, start)
			contested.tried(0, false, start)
		}
		c.change(&passed[0])
		ts.update(passed, &queue.Backlog{}, start.Add(c.later))
		lastHasTurn := ts[passed[maxPlainTurns].Name] != nil
		if first.isSuspended() != c.staysSuspended || lastHasTurn != c.staysSuspended || contested.isSuspended() {
			t.Errorf("%s: it is suspended: %v; the next has its place: %v; one that lost races is suspended: %v", name, first.isSuspended(), lastHasTurn, contested.isSuspended())
		}
	}
}

func TestIdleWorkerSeldomLooksAtWhatOthersCompute(t *testing.T) {
	v := &view{Backlog: &queue.Backlog{Groups: map[string]queue.Group{"long": {Jobs: 1}}}}
	for ackWait, want := range map[time.Duration]time.Duration{time.Minute: maxWatchPause, 4 * time.Second: time.Second} {
		if pause := v.idlePause(ackWait); pause != want {
			t.Errorf("with an ack wait of %v, it pauses for %v", ackWait, pause)
		}
	}
}

func TestWhichGroupIsThrottled(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(low, high *standing)
		isThrottled bool
	}{
		"a low one, to a high one that is fetch-bound": {func(_, _ *standing) {}, true},
		"not at the same priority":                     {func(low, high *standing) { low.weight = high.weight }, false},
		"not to a slow producer":                       {func(_, high *standing) { high.Jobs = 3 }, false},
		"not to one that this worker cannot do":        {func(_, high *standing) { high.served = 0 }, false},
		"not to one that shares the consumer":          {func(_, high *standing) { high.isDelivered = true }, false},
		"not if it has had as little":                  {func(low, high *standing) { low.served = high.served }, false},
	} {
		low := standing{weight: 1, served: 1}
		high := standing{Group: queue.Group{Jobs: deepBacklog}, weight: 16, served: 0.1, isUnderServed: true}
		c.change(&low, &high)
		if got := high.isFetchBound() && low.isThrottledFor(high); got != c.isThrottled {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAllowanceFollowsSpeedAndShare(t *testing.T) {
	const least, start, jobs = 3, 20, 30
	for name, c := range map[string]struct {
		group *group
		took  time.Duration
		want  int
	}{
		"quick":                          {&group{}, time.Millisecond, start + jobs},
		"quick, and throttled":           {&group{isThrottled: true}, time.Millisecond, least},
		"slow":                           {&group{}, 500 * time.Millisecond, least},
		"slow, and under-served":         {&group{isUnderServed: true}, 500 * time.Millisecond, start + jobs},
		"under-served, but waiting here": {&group{isUnderServed: true}, 2 * time.Second, least},
	} {
		a := newAdmission(least, least, 1<<30)
		a.maxLargeHeld = 64
		c.group.allowance = start
		job := &task{message: new(queue.Message), group: c.group}
		a.held[job] = &heldJob{computed: true}
		for range jobs {
			a.adaptLimits(job, c.took)
		}
		if c.group.allowance != c.want {
			t.Errorf("%s: the allowance is %d, want %d", name, c.group.allowance, c.want)
		}
	}
}
