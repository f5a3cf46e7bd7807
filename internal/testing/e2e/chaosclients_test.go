package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// chaosClients are producers that keep one batch under way on each way of travel. They are
// several, so workers give them turns, and take their jobs out of the order of arrival.
type chaosClients struct {
	chaos     *chaos
	stored    *producer.Producer
	producers []*producer.Producer
	close     func()

	running sync.WaitGroup
	ending  atomic.Bool

	mu      sync.Mutex
	batches map[string]int // those that were right, by their kind
	parts   map[string]int // by the way that they went
}

// sendFunc computes a batch.
type sendFunc func(ctx context.Context, job *schema.Job, deliver func(producer.Part) error) error

// errNoSpace is how a sendFunc says that its batch was refused before it began.
var errNoSpace = errors.New("the streams have no space for the batch now")

func (c *chaos) startClients(log *zap.Logger) *chaosClients {
	cl := &chaosClients{chaos: c, batches: map[string]int{}, parts: map[string]int{}}
	cl.close = sync.OnceFunc(func() {
		for _, p := range cl.producers {
			p.Close()
		}
	})
	url := c.producerLink.urlOf(c.site)
	cl.stored = cl.connect(url, producer.Options{Logger: log, Transport: producer.Stored})
	direct := cl.connect(url, producer.Options{Logger: log})
	sharing := cl.connect(url, producer.Options{Logger: log, WritableShares: map[string]string{"data": c.share}})
	c.t.Cleanup(cl.close)
	c.t.Cleanup(cl.running.Wait)

	cl.repeat("in messages", 100, 512, streamOn(cl.stored))
	cl.repeat("in blobs", 3, 10000, streamOn(cl.stored))
	cl.repeat("detached", 8, 256, detachOn(cl.stored))
	cl.repeat("direct", 100, 512, streamOn(direct))
	cl.repeat("calls", 2, 512, callOn(direct))
	cl.repeat("by reference", 40, 512, referOn(sharing, c.share))
	return cl
}

func (cl *chaosClients) connect(url string, o producer.Options) *producer.Producer {
	c := cl.chaos
	conn, err := queue.Connect(c.ctx, queue.Server{URL: url}, o.Logger)
	must(c.t, err)
	c.t.Cleanup(conn.Close)
	p, err := producer.New(c.ctx, conn, o)
	must(c.t, err)
	cl.producers = append(cl.producers, p)
	return p
}

func streamOn(p *producer.Producer) sendFunc {
	return func(ctx context.Context, job *schema.Job, deliver func(producer.Part) error) error {
		return p.Stream(ctx, job, bytes.NewReader(job.Input.Data), deliver)
	}
}

// callOn is for batches that are small enough for a call.
func callOn(p *producer.Producer) sendFunc {
	return func(ctx context.Context, job *schema.Job, deliver func(producer.Part) error) error {
		result, err := p.Do(ctx, job)
		if err != nil {
			return err
		}
		return deliver(producer.Part{Output: result.Output, Metrics: result.Metrics})
	}
}

func detachOn(p *producer.Producer) sendFunc {
	return func(ctx context.Context, job *schema.Job, deliver func(producer.Part) error) error {
		id, err := p.Detach(ctx, job, bytes.NewReader(job.Input.Data))
		if refusal, ok := errors.AsType[*schema.Error](err); ok && refusal.Code == schema.TooLarge {
			return errNoSpace
		}
		if err != nil {
			return err
		}
		if err := p.Collect(ctx, id, func(*schema.Job) error { return nil }, deliver); err != nil {
			return err
		}
		for ctx.Err() == nil && p.Remove(ctx, id) != nil { // it gives up during a long election
		}
		return nil
	}
}

// referOn has workers read and write files in the share. Each batch has new ones, since a worker that thaws may still write.
func referOn(p *producer.Producer, share string) sendFunc {
	batches := 0
	return func(ctx context.Context, job *schema.Job, deliver func(producer.Part) error) error {
		batches++
		in := filepath.Join(share, fmt.Sprint("in-", batches))
		out := filepath.Join(share, fmt.Sprintf(".fftq-%d.tmp", batches))
		defer os.Remove(in)
		defer os.Remove(out)
		samples := job.Input.Data
		if err := errors.Join(os.WriteFile(in, samples, 0o600), os.WriteFile(out, make([]byte, len(samples)), 0o600)); err != nil {
			return err
		}
		job.Input.Data = nil
		job.Input.File = &schema.File{Path: in}
		job.Output = &schema.File{Path: out}
		return p.Stream(ctx, job, nil, func(part producer.Part) error {
			if file := part.Output.File; file != nil {
				written, err := os.ReadFile(out)
				if err != nil {
					return err
				}
				part.Output.Data = written[file.Offset:][:file.Bytes]
			}
			return deliver(part)
		})
	}
}

// repeat has send compute one batch after another, and checks each, until endBatches is called and one is done.
func (cl *chaosClients) repeat(kind string, arrays, points int, send sendFunc) {
	cl.running.Go(func() {
		pace := time.Tick(batchPace())
		for done := 0; done == 0 || !cl.ending.Load(); <-pace {
			in := signals(done+1, arrays, points)
			err := cl.check(in, send)
			if errors.Is(err, errNoSpace) {
				continue
			}
			if err != nil {
				cl.chaos.fail(fmt.Errorf("batch %d, %s: %w", done, kind, err))
				return
			}
			done++
			cl.count(cl.batches, kind)
		}
	})
}

// batchPace is the least time from one batch of a kind to the next. It leaves the plain client most of a long run's time.
func batchPace() time.Duration {
	if *chaosJobs > maxSteps*minStepJobs {
		return time.Second
	}
	return time.Second / 4
}

func (cl *chaosClients) check(in array, send sendFunc) error {
	ctx, cancel := context.WithTimeout(cl.chaos.ctx, patience)
	defer cancel()
	return checkParts(in, func(deliver func(producer.Part) error) error {
		return send(ctx, signalsJob(in), func(part producer.Part) error {
			if part.Way != "" {
				cl.count(cl.parts, part.Way)
			}
			return deliver(part)
		})
	})
}

func (cl *chaosClients) count(counts map[string]int, key string) {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	counts[key]++
}

// endBatches waits for the last batch of each kind.
func (cl *chaosClients) endBatches() {
	cl.ending.Store(true)
	cl.running.Wait()
}

// report logs the counts, and requires that every way was taken.
func (cl *chaosClients) report() {
	t := cl.chaos.t
	t.Logf("batches beside them: %v; their parts' ways: %v", cl.batches, cl.parts)
	for _, way := range []string{"stored", "direct", "reference"} {
		if cl.parts[way] == 0 {
			t.Errorf("no part of any batch went the way %q", way)
		}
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
