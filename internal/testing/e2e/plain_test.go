package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/cmplx"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/schema"
)

const plainPoints = 64

// plainClient never sends a stored job again, as our producer does, which would hide a loss.
type plainClient struct {
	js      jetstream.JetStream
	unsent  chan int
	refused atomic.Int64 // publishes to a full stream
	reading sync.Mutex   // whoever holds it stalls the reading of results

	mu      sync.Mutex
	first   []uint64        // for each job, its first result's place in their stream, or 0
	repeats map[uint64]bool // the places of later results
	count   int             // of the jobs that have a result
}

// startPlainClient sends the jobs whose numbers are put in unsent, and checks their results, until stop.
func (s *site) startPlainClient(jobs int, fail func(error)) (c *plainClient, stop func()) {
	js, err := jetstream.New(s.dial())
	must(s.t, err)
	c = &plainClient{js: js, unsent: make(chan int, jobs), first: make([]uint64, jobs), repeats: map[uint64]bool{}}
	var consumer jetstream.Consumer
	s.until(func(ctx context.Context) (err error) {
		consumer, err = js.CreateOrUpdateConsumer(ctx, streamOf("results"), jetstream.ConsumerConfig{
			Durable: "plain", FilterSubject: "fft.results.default.plain", AckWait: 2 * time.Second, MaxAckPending: -1,
		})
		return err
	})
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	for range 32 {
		running.Go(func() { c.send(ctx) })
	}
	running.Go(func() { c.receive(ctx, consumer, fail) })
	stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(stop)
	return c, stop
}

func (c *plainClient) send(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case number := <-c.unsent:
			job := signalsJob(signals(number, 1, plainPoints))
			job.ID = strconv.Itoa(number)
			for data := schema.AppendJob(nil, job); ctx.Err() == nil && !c.store(ctx, job.ID, data); {
				<-time.After(50 * time.Millisecond) // or the retries would starve the servers
			}
		}
	}
}

func (c *plainClient) store(ctx context.Context, id string, data []byte) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, err := c.js.Publish(ctx, "fft.jobs.default.plain", data, jetstream.WithMsgID(id))
	if isFull(err) {
		c.refused.Add(1)
	}
	return err == nil
}

func isFull(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == 10077
}

func (c *plainClient) receive(ctx context.Context, consumer jetstream.Consumer, fail func(error)) {
	for pace := time.Tick(5 * time.Millisecond); ctx.Err() == nil; <-pace {
		batch, err := consumer.Fetch(256, jetstream.FetchMaxWait(time.Second/2))
		if err != nil {
			continue
		}
		for m := range batch.Messages() {
			c.reading.Lock()
			if err := c.take(m); err != nil {
				fail(err)
			}
			c.reading.Unlock()
			_ = m.Ack() // if this is lost, the result comes again
		}
	}
}

func (c *plainClient) take(m jetstream.Msg) error {
	meta, err := m.Metadata()
	if err != nil {
		return err
	}
	result, err := schema.DecodeResult(m.Data())
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(result.ID)
	if err != nil || result.Status != schema.OK {
		return fmt.Errorf("job %q is %s: %w", result.ID, result.Status, result.Error)
	}
	if err := compareSpectra(result.Output.Data, oracle(signals(number, 1, plainPoints), "fft", "", plainPoints).values); err != nil {
		return fmt.Errorf("job %d: %w", number, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch place := meta.Sequence.Stream; c.first[number] {
	case 0:
		c.first[number] = place
		c.count++
	case place: // its acknowledgement was lost
	default:
		c.repeats[place] = true
	}
	return nil
}

func (c *plainClient) answered() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.count
}

// checkAnswers returns which of the jobs numbered below jobs have no result, and how many results were repeats.
func (c *plainClient) checkAnswers(jobs int) (unanswered []int, repeats int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for number := range jobs {
		if c.first[number] == 0 {
			unanswered = append(unanswered, number)
		}
	}
	return unanswered, len(c.repeats)
}

// signals differ with their number, so that no output passes for another's.
func signals(number, arrays, points int) array {
	random := rand.New(rand.NewPCG(uint64(number), uint64(points)))
	a := array{"<c16", []int{arrays, points}, make([]complex128, arrays*points)}
	for i := range a.values {
		a.values[i] = complex(random.NormFloat64(), random.NormFloat64())
	}
	return a
}

func signalsJob(a array) *schema.Job {
	file := a.npy()
	return &schema.Job{Input: schema.Array{DType: schema.Complex128, Shape: a.shape, Data: file[len(file)-16*len(a.values):]}}
}

func compareSpectra(data []byte, want []complex128) error {
	if len(data) != 16*len(want) {
		return fmt.Errorf("got %d bytes for %d values", len(data), len(want))
	}
	as := array{descr: "<c16"}
	for i, v := range want {
		if got := complex(as.scalar(data[16*i:][:8]), as.scalar(data[16*i+8:][:8])); !(cmplx.Abs(got-v) < 1e-8) {
			return fmt.Errorf("value %d is %v, want %v", i, got, v)
		}
	}
	return nil
}
