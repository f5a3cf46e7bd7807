package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

var (
	chaosJobs = flag.Int("chaos.jobs", 2000, "how many jobs TestChaos sends; a multiple of 500")
	chaosSeed = flag.Uint64("chaos.seed", 1, "picks TestChaos's faults")
)

// jobsPerFault are released at once, and are more than a stream holds.
const jobsPerFault = 500

// TestChaos is the first promise: every stored job gets a result, whatever dies on the way.
func TestChaos(t *testing.T) {
	t.Parallel()
	if *chaosJobs%jobsPerFault != 0 {
		t.Fatalf("-chaos.jobs must be a multiple of %d", jobsPerFault)
	}
	c := &chaos{site: newSite(newMachine(t), 3).up(), random: rand.New(rand.NewPCG(*chaosSeed, 0)), inflicted: map[string]int{}}
	c.ctx, c.fail = context.WithCancelCause(t.Context())
	c.setenv("FFTQ_ENGINE=cpu", "FFTQ_ACK_WAIT=1s", "FFTQ_STREAM_BYTES=512KiB")
	c.workers = []*process{c.worker(), c.worker(), c.worker()}
	core, said := observer.New(zap.WarnLevel)
	client, err := producer.New(c.ctx, c.dial(), producer.Options{Logger: zap.New(core), Transport: producer.Stored})
	must(t, err)
	closeClient := sync.OnceFunc(client.Close)
	defer closeClient()
	directClient, err := producer.New(c.ctx, c.dial(), producer.Options{Logger: zap.New(core)})
	must(t, err)
	closeDirectClient := sync.OnceFunc(directClient.Close)
	defer closeDirectClient()
	var stopPlain func()
	c.plain, stopPlain = c.startPlainClient(*chaosJobs, c.fail)
	endSmall, endBlobs := c.streamBatches(client, 100, 512), c.streamBatches(client, 3, 10000)
	endDirect := c.streamBatches(directClient, 100, 512)
	endCalls := c.callRepeatedly(directClient)
	detached := signals(0, 16, 256)
	job := signalsJob(detached)
	var id string
	c.until(func(context.Context) (err error) { // the other batches may have a stream half full
		id, err = client.Detach(c.ctx, job, bytes.NewReader(job.Input.Data))
		return err
	})

	c.runSchedule(*chaosJobs)
	small, blobs := endSmall(), endBlobs()
	direct := endDirect()
	calls := endCalls()
	must(t, context.Cause(c.ctx))
	collecting, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	must(t, checkParts(detached, func(deliver func(producer.Part) error) error {
		return client.Collect(collecting, id, func(*schema.Job) error { return nil }, deliver)
	}))

	// The workers go first: a repeat that comes after its producer has left stays until its keep ends.
	c.awaitStream("jobs", holdsNothing)
	for _, w := range c.workers {
		w.terminate().wait(0)
	}
	must(t, client.Remove(c.ctx, id))
	closeClient()
	closeDirectClient()
	for _, kind := range []string{"results", "inputs", "outputs"} {
		c.awaitStream(kind, holdsNothing)
	}
	c.awaitStream("results", func(s jetstream.StreamState) bool { return s.Consumers == 1 }) // the plain client's
	stopPlain()
	must(t, context.Cause(c.ctx))

	for _, line := range said.FilterMessageSnippet("gone from the server").All() {
		t.Errorf("the producer had to make up for a loss: %s %v", line.Message, line.ContextMap())
	}
	if c.directParts.Load() == 0 {
		t.Error("no part of any batch went directly")
	}
	_, repeats := c.plain.checkAnswers(*chaosJobs)
	t.Logf("seed %d: %d jobs answered, %d repeated results, %d publishes refused as full", *chaosSeed, c.plain.answered(), repeats, c.plain.refused.Load())
	t.Logf("beside them: %d batches in messages, %d in blobs, 1 detached", small, blobs)
	t.Logf("on the other ways: %d batches, of which %d parts went directly, and %d small jobs", direct, c.directParts.Load(), calls)
	t.Logf("faults: %v", c.inflicted)
	t.Logf("crash records left to expire: %d", c.awaitStream("marks", nil).State.Msgs)
}

// streamBatches keeps one batch under way. end waits for the last, and returns how many there were.
func (c *chaos) streamBatches(client *producer.Producer, arrays, points int) (end func() int) {
	return c.repeat(arrays, points, func(ctx context.Context, job *schema.Job, deliver func(producer.Part) error) error {
		return client.Stream(ctx, job, bytes.NewReader(job.Input.Data), func(part producer.Part) error {
			if part.Way == "direct" {
				c.directParts.Add(1)
			}
			return deliver(part)
		})
	})
}

// callRepeatedly does the same with batches that are small enough for a call.
func (c *chaos) callRepeatedly(client *producer.Producer) (end func() int) {
	return c.repeat(2, 512, func(ctx context.Context, job *schema.Job, deliver func(producer.Part) error) error {
		result, err := client.Do(ctx, job)
		if err != nil {
			return err
		}
		return deliver(producer.Part{Output: result.Output, Metrics: result.Metrics})
	})
}

// repeat has send compute one batch after another, and checks each, until end is called.
func (c *chaos) repeat(arrays, points int, send func(context.Context, *schema.Job, func(producer.Part) error) error) (end func() int) {
	var running sync.WaitGroup
	var ending atomic.Bool
	batches := 0
	running.Go(func() {
		for pace := time.Tick(time.Second / 4); batches == 0 || !ending.Load(); <-pace { // leaves the plain client its share
			batches++
			in := signals(batches, arrays, points)
			job := signalsJob(in)
			ctx, cancel := context.WithTimeout(c.ctx, patience)
			err := checkParts(in, func(deliver func(producer.Part) error) error {
				return send(ctx, job, deliver)
			})
			cancel()
			if err != nil {
				c.fail(fmt.Errorf("batch %d of %v: %w", batches, in.shape, err))
				return
			}
		}
	})
	c.t.Cleanup(running.Wait)
	return func() int {
		ending.Store(true)
		running.Wait()
		return batches
	}
}

// checkParts requires that run delivers each array once, and right.
func checkParts(in array, run func(deliver func(producer.Part) error) error) error {
	points := in.shape[1]
	want, delivered := oracle(in, "fft", "", points).values, make([]bool, in.shape[0])
	err := run(func(p producer.Part) error {
		end := p.First + p.Output.Shape[0]
		for i := p.First; i < end; i++ {
			if delivered[i] || p.Metrics.Status[i-p.First] != schema.ArrayOK {
				return fmt.Errorf("array %d is flagged, or was delivered twice", i)
			}
			delivered[i] = true
		}
		return compareSpectra(p.Output.Data, want[p.First*points:end*points])
	})
	if i := slices.Index(delivered, false); err == nil && i >= 0 {
		return fmt.Errorf("array %d was not delivered", i)
	}
	return err
}
