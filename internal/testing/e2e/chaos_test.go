package e2e

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

var (
	chaosJobs = flag.Int("chaos.jobs", shortFormJobs, "how many jobs TestChaos's plain client sends; at least 500")
	chaosSeed = flag.Uint64("chaos.seed", 1, "picks TestChaos's faults")
)

const shortFormJobs = 4 * minStepJobs

// longRecording is the file in the share that cancelled batches read.
const longRecording = "long.cu8"

// TestChaos is the first promise: every stored job gets a result, whatever dies on the way.
func TestChaos(t *testing.T) {
	t.Parallel()
	if *chaosJobs < minStepJobs {
		t.Fatalf("-chaos.jobs must be at least %d", minStepJobs)
	}
	c := newChaos(t)
	defer c.logEvidence()
	core, said := observer.New(zap.WarnLevel)
	clients := c.startClients(zap.New(core))
	var stopPlain func()
	c.plain, stopPlain = c.startPlainClient(*chaosJobs, c.fail)
	detached := signals(0, 16, 256)
	job := signalsJob(detached)
	var id string
	c.until(func(context.Context) (err error) { // the other batches may have a stream half full
		id, err = clients.stored.Detach(c.ctx, job, bytes.NewReader(job.Input.Data))
		return err
	})

	c.runSchedule(*chaosJobs)
	clients.endBatches()
	c.checkNoFailure()
	collecting, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	must(t, checkParts(detached, func(deliver func(producer.Part) error) error {
		return clients.stored.Collect(collecting, id, func(*schema.Job) error { return nil }, deliver)
	}))

	for _, line := range said.FilterMessageSnippet("gone from the server").All() {
		t.Errorf("the producer had to make up for a loss at %v: %s %v", line.Time, line.Message, line.ContextMap())
	}
	_, repeats := c.plain.checkAnswers(*chaosJobs)
	t.Logf("seed %d: %d jobs answered, %d repeated results, %d publishes refused as full", *chaosSeed, c.plain.answered(), repeats, c.plain.refused.Load())
	clients.report()
	t.Logf("faults: %v", c.inflicted)

	// The workers go first: a repeat that comes after its producer has left stays until its keep ends.
	c.awaitStream("jobs", holdsNothing)
	for _, w := range c.workers {
		w.terminate().wait(0)
	}
	must(t, clients.stored.Remove(c.ctx, id))
	clients.close()
	c.checkNothingIsLeft()
	stopPlain()
	must(t, context.Cause(c.ctx))
}

// newChaos starts three servers and three workers.
func newChaos(t *testing.T) *chaos {
	c := &chaos{
		site:         newSite(newMachine(t), 3),
		random:       rand.New(rand.NewPCG(*chaosSeed, 0)),
		producerLink: newWire(t),
		share:        t.TempDir(),
		inflicted:    map[string]int{},
	}
	if *chaosJobs > shortFormJobs {
		c.moveToSmallDisk()
	}
	c.up()
	c.ctx, c.fail = context.WithCancelCause(t.Context())
	c.setenv("FFTQ_ENGINE=cpu", "FFTQ_ACK_WAIT=1s", "FFTQ_STREAM_BYTES=512KiB")
	recording := filepath.Join(c.share, longRecording)
	must(t, os.WriteFile(recording, nil, 0o600))
	must(t, os.Truncate(recording, 64<<20))
	for _, address := range lastingAddresses(t, 3) {
		link := newWire(t)
		c.startWorker(link, []string{
			"--server=" + link.urlOf(c.site), "--share-writable=data=" + c.share,
			"--direct=" + address, "--direct-advertise=" + link.relayTo(address),
		})
	}
	return c
}

// checkNothingIsLeft looks at every stream, at the list of batches and at the folders.
func (c *chaos) checkNothingIsLeft() {
	c.t.Helper()
	var names []string
	c.until(func(ctx context.Context) error {
		names = nil
		lister := c.js.StreamNames(ctx)
		for name := range lister.Name() {
			names = append(names, name)
		}
		return lister.Err()
	})
	for _, name := range names {
		kind := strings.ToLower(strings.Split(name, "_")[1])
		if kind == "marks" || kind == "batches" {
			c.checkEntriesExpire(kind)
		} else {
			c.awaitStream(kind, holdsNothing)
		}
		// Only the workers' consumer and the plain client's are meant to stay.
		consumers := map[string]int{"jobs": 1, "results": 1}[kind]
		c.awaitStream(kind, func(s jetstream.StreamState) bool { return s.Consumers == consumers })
	}
	if listed := c.untilDone("batches", "--json"); listed != "" {
		c.t.Errorf("batches are still listed:\n%s", listed)
	}
	if files := c.files(); files != "" {
		c.t.Errorf("the cancelled batches have left %s", files)
	}
}

// checkEntriesExpire is for the streams of marks and of batches. Their entries are removed with one try, which a fault
// may defeat, and a cancellation is meant to stay. So each that is left must have a lifetime. They are counted by their kinds.
func (c *chaos) checkEntriesExpire(kind string) {
	c.t.Helper()
	var left map[string]int
	state := c.awaitStream(kind, nil).State
	c.until(func(ctx context.Context) error {
		left = map[string]int{}
		stream, err := c.js.Stream(ctx, streamOf(kind))
		if err != nil {
			return err
		}
		for position := uint64(1); ; {
			m, err := stream.GetMsg(c.t.Context(), position, jetstream.WithGetMsgSubject(">"))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				return nil
			}
			if err != nil {
				return err
			}
			if m.Header.Get("Nats-TTL") == "" && stream.CachedInfo().Config.MaxAge == 0 {
				c.t.Errorf("%s is left for ever", m.Subject)
			}
			left[entryKind.FindString(m.Subject)]++
			position = m.Sequence + 1
		}
	})
	c.t.Logf("of %d entries in the stream of %s, these are left to expire: %v", state.LastSeq, kind, left)
}

var entryKind = regexp.MustCompile(`\b(record|notes|cancel|wanted|needs|jobs)\b`)
