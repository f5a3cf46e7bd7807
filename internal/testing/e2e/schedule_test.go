package e2e

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/testing/smalldisk"
)

// chaos is a cluster with its workers, and what is done to them.
type chaos struct {
	*site
	ctx  context.Context // ends with the first wrong answer
	fail context.CancelCauseFunc

	random       *rand.Rand
	workers      []*chaosWorker // those that are neither dead nor frozen
	producerLink *wire
	disk         *smalldisk.Disk // the first node's, or nil
	share        string          // a folder that the workers may write in

	plain     *plainClient
	released  int // jobs that the plain client may send
	stepJobs  int // how many are released in the present step
	inflicted map[string]int
	cancelled int // batches
}

// mishap is a kind of fault. inflict returns what mends it.
type mishap struct {
	name    string
	inflict func() (mend func())
}

// mishaps befall the processes. Each releases the next jobs, and strikes among them.
func (c *chaos) mishaps() []mishap {
	kinds := []mishap{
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
	if c.disk != nil {
		kinds = append(kinds, mishap{"a server's disk filled", c.midway(c.fillDisk)})
	}
	return kinds
}

// sideMishaps befall links and batches. One of them is added to each of the others.
func (c *chaos) sideMishaps() []mishap {
	return []mishap{
		// These four are the short form.
		{"worker's link cut", c.harmWorkerLink(linkCut)},
		{"worker's link stalled", c.harmWorkerLink(linkStalled)},
		{"producers' link slowed", c.slowProducerLink},
		{"attached batch cancelled", c.cancelAttached},

		{"worker's link slowed", c.harmWorkerLink(linkSlow)},
		{"worker's link dead", c.deadenWorkerLink},
		{"producers' link cut", c.interruptProducerLink(linkCut)},
		{"producers' link stalled", c.interruptProducerLink(linkStalled)},
		{"detached batch cancelled", c.cancelDetached},
	}
}

const (
	// minStepJobs are more than a stream holds.
	minStepJobs = 500
	// maxSteps bounds the time that a long run spends in elections.
	maxSteps = 99
)

// draw returns so many mishaps in a random order, with the kinds equally often.
func (c *chaos) draw(kinds []mishap, count int) []mishap {
	drawn := make([]mishap, count)
	for i := range drawn {
		drawn[i] = kinds[i%len(kinds)]
	}
	c.random.Shuffle(count, func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
	return drawn
}

// runSchedule returns once every job is answered. Jobs are released in steps, so that each fault meets
// some under way however fast the machine is. A fault lasts until the next, so the others have to make progress meanwhile.
func (c *chaos) runSchedule(jobs int) {
	steps := min(jobs/minStepJobs, maxSteps)
	mains, sides := c.draw(c.mishaps(), steps), c.draw(c.sideMishaps(), steps)
	began := time.Now()
	for step, main := range mains {
		side := sides[step]
		c.awaitReplicas()
		c.t.Logf("%4.0f s, after %d jobs: %s, and %s", time.Since(began).Seconds(), c.released, main.name, side.name)
		c.stepJobs = (jobs - c.released) / (steps - step)
		mendMain := main.inflict()
		mendSide := side.inflict()
		c.inflicted[main.name]++
		c.inflicted[side.name]++
		c.awaitAnswers(c.released - minStepJobs/4)
		mendSide()
		mendMain()
	}
	c.awaitAnswers(jobs)
}

// awaitReplicas waits until a server that was restarted has caught up. Until then the loss of another leaves no quorum.
func (c *chaos) awaitReplicas() {
	c.t.Helper()
	c.until(func(ctx context.Context) error {
		streams := c.js.ListStreams(ctx)
		var behind error
		for stream := range streams.Info() {
			cluster := stream.Cluster
			isBehind := func(peer *jetstream.PeerInfo) bool { return !peer.Current }
			if cluster == nil || cluster.Leader == "" || slices.ContainsFunc(cluster.Replicas, isBehind) {
				behind = fmt.Errorf("a replica of %s has not caught up", stream.Config.Name)
			}
		}
		return cmp.Or(streams.Err(), behind)
	})
}

func (c *chaos) release() {
	for range c.stepJobs {
		c.plain.unsent <- c.released
		c.released++
	}
}

func (c *chaos) midway(strike func() func()) func() func() {
	return func() func() {
		c.release()
		c.awaitAnswers(c.released - c.stepJobs + c.random.IntN(c.stepJobs/2))
		return strike()
	}
}

// awaitAnswers gives up only when no job at all has been answered for a long time.
func (c *chaos) awaitAnswers(count int) {
	c.t.Helper()
	answered, lastAnswer := 0, time.Now()
	for poll := time.Tick(time.Millisecond); c.plain.answered() < count; <-poll {
		c.checkNoFailure()
		if now := c.plain.answered(); now > answered {
			answered = now
			lastAnswer = time.Now()
		}
		if time.Since(lastAnswer) > patience {
			unanswered, _ := c.plain.checkAnswers(c.released)
			c.t.Fatalf("%d of %d jobs have no result, among them %v", len(unanswered), c.released, unanswered[:min(len(unanswered), 10)])
		}
	}
}

// checkNoFailure ends the test if an answer was wrong, or a worker has ended by itself.
func (c *chaos) checkNoFailure() {
	c.t.Helper()
	must(c.t, context.Cause(c.ctx))
	for _, w := range c.workers {
		select {
		case <-w.ended:
			c.t.Fatalf("a worker gave up: %s", w)
		default:
		}
	}
}

// logEvidence shows what the streams hold, and the end of each worker's and server's log, if the test has failed.
func (c *chaos) logEvidence() {
	if !c.t.Failed() {
		return
	}
	c.logStream("jobs")
	c.logStream("results")
	aboutRoutes := regexp.MustCompile(`(?im)^.*route.*\n`)
	show := func(name string, p *process) {
		log := aboutRoutes.ReplaceAllString(p.stderr.String(), "")
		c.t.Logf("%s:\n%s", name, log[max(0, len(log)-3000):])
	}
	for _, w := range c.workers {
		show("a worker", w.process)
	}
	for _, n := range c.nodes {
		show(n.name, n.running)
	}
}

func (c *chaos) logStream(kind string) {
	ctx, cancel := context.WithTimeout(c.t.Context(), 5*time.Second)
	defer cancel()
	stream, err := c.js.Stream(ctx, streamOf(kind))
	if err != nil {
		c.t.Logf("the stream of %s: %v", kind, err)
		return
	}
	if info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">")); err == nil {
		c.t.Logf("the stream of %s holds %d to %d: %v", kind, info.State.FirstSeq, info.State.LastSeq, info.State.Subjects)
	}
	for consumer := range stream.ListConsumers(ctx).Info() {
		c.t.Logf("its consumer %s has delivered up to %d; %d are unacknowledged, and %d are to come",
			consumer.Name, consumer.Delivered.Stream, consumer.NumAckPending, consumer.NumPending)
	}
}
