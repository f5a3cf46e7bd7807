package e2e

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// chaos is a cluster with its workers, and what is done to them.
type chaos struct {
	*site
	ctx  context.Context // ends with the first wrong answer
	fail context.CancelCauseFunc

	random    *rand.Rand
	workers   []*process
	plain     *plainClient
	released  int // jobs that the plain client may send
	inflicted map[string]int

	directParts atomic.Int64 // the parts of batches whose samples went directly
}

// mishap is a kind of fault. It releases the next jobs, strikes among them, and returns what mends it.
type mishap struct {
	name    string
	inflict func() (mend func())
}

func (c *chaos) mishaps() []mishap {
	return []mishap{
		// These four are the short form.
		{"worker killed while publishing", c.killPublisher},
		{"worker frozen", c.midway(c.freezeWorker)},
		{"worker terminated", c.midway(c.terminateWorker)},
		{"jobs' leader killed", c.midway(c.killLeader("jobs", ""))},

		{"worker killed", c.midway(c.killWorker)},
		{"worker frozen", c.midway(c.freezeWorker)},
		{"results' leader killed", c.midway(c.killLeader("results", ""))},
		{"consumer's leader killed", c.midway(c.killLeader("jobs", "workers"))},
		{"any server killed", c.midway(c.killAnyServer)},
		{"all servers killed", c.midway(c.killAllServers)},
	}
}

// runSchedule returns once every job is answered. Jobs are released a few at a
// time, so that each fault meets some under way however fast the machine is.
// A fault lasts until the next, so the others have to make progress meanwhile.
func (c *chaos) runSchedule(jobs int) {
	var schedule []mishap
	for kinds := c.mishaps(); len(schedule)*jobsPerFault < jobs; {
		schedule = append(schedule, kinds[len(schedule)%len(kinds)])
	}
	c.random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
	mend := func() {}
	for _, next := range schedule {
		c.awaitAnswers(c.released - jobsPerFault/4)
		mend()
		c.t.Logf("after %d jobs: %s", c.released, next.name)
		mend = next.inflict()
		c.inflicted[next.name]++
	}
	c.awaitAnswers(jobs)
	mend()
}

func (c *chaos) release() {
	for range jobsPerFault {
		c.plain.unsent <- c.released
		c.released++
	}
}

func (c *chaos) midway(strike func() func()) func() func() {
	return func() func() {
		c.release()
		c.awaitAnswers(c.released - jobsPerFault + c.random.IntN(jobsPerFault/2))
		return strike()
	}
}

func (c *chaos) awaitAnswers(count int) {
	c.t.Helper()
	for deadline, poll := time.Now().Add(patience), time.Tick(time.Millisecond); c.plain.answered() < count; <-poll {
		must(c.t, context.Cause(c.ctx))
		for _, w := range c.workers {
			select {
			case <-w.ended:
				c.t.Fatalf("a worker gave up: %s", w)
			default:
			}
		}
		if time.Now().After(deadline) {
			for _, w := range c.workers {
				c.t.Log(w)
			}
			unanswered, _ := c.plain.checkAnswers(c.released)
			c.t.Fatalf("%d of %d jobs have no result, among them %v; the stream of jobs holds %d",
				len(unanswered), c.released, unanswered[:min(len(unanswered), 10)], c.awaitStream("jobs", nil).State.Msgs)
		}
	}
}
