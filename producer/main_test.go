package producer_test

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

func TestMain(m *testing.M) { natstest.RunAndCheckLeaks(m) }

// Small limits cut a small batch into many jobs.
const (
	maxPayload  = 16 << 10
	streamBytes = 256 << 10
)

// fixture is a server and a producer. Its transport is Stored, unless a test asks for another.
type fixture struct {
	*natstest.Server
	*producer.Producer
	t *testing.T
}

func newFixture(t *testing.T, o producer.Options) *fixture {
	t.Helper()
	return addProducer(t, natstest.Start(t, maxPayload), o)
}

func addProducer(t *testing.T, server *natstest.Server, o producer.Options) *fixture {
	t.Helper()
	o.StreamBytes = cmp.Or(o.StreamBytes, streamBytes)
	o.Transport = cmp.Or(o.Transport, producer.Stored)
	p, err := producer.New(natstest.Context(t), server.Connect(), o)
	natstest.Must(t, err)
	t.Cleanup(p.Close)
	return &fixture{server, p, t}
}

// startWorker runs a real worker until the test ends.
func (s *fixture) startWorker() { s.startWorkerWith(worker.Options{}) }

func (s *fixture) startWorkerWith(o worker.Options) {
	conn := s.Connect()
	done := make(chan error, 1)
	go func() { done <- worker.Run(s.t.Context(), conn, o) }()
	s.t.Cleanup(func() { natstest.Must(s.t, natstest.Receive(s.t, done)) })
}

// start does a batch in the background. wait returns what Do did.
func (s *fixture) start(ctx context.Context, job *schema.Job) (wait func() (*schema.Result, error)) {
	var result *schema.Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = s.Do(ctx, job)
		done <- err
	}()
	return func() (*schema.Result, error) {
		err := natstest.Receive(s.t, done)
		return result, err
	}
}

func (s *fixture) awaitJobs(n uint64) {
	s.t.Helper()
	natstest.Await(s.t, "jobs to be stored", func() bool { return s.State(natstest.Jobs).Msgs >= n })
}

// manualWorker is a worker whose every step the test takes.
type manualWorker struct {
	server *natstest.Server
	t      *testing.T
	jobs   chan *nats.Msg
}

// manualWorker returns one that sees the jobs as they are published, and leaves them in their stream.
func (s *fixture) manualWorker() *manualWorker {
	p := &manualWorker{server: s.Server, t: s.t, jobs: make(chan *nats.Msg, 1024)}
	_, err := s.JS.Conn().ChanSubscribe("fft.jobs.default.>", p.jobs)
	natstest.Must(s.t, err)
	natstest.Must(s.t, s.JS.Conn().FlushTimeout(time.Minute))
	return p
}

// take returns the next job's tag and a result for it, which echoes its samples.
func (p *manualWorker) take() (tag string, echo *schema.Result) {
	p.t.Helper()
	m := natstest.Receive(p.t, p.jobs)
	job, err := schema.DecodeJob(m.Data)
	natstest.Must(p.t, err)
	return m.Subject[len("fft.jobs.default."):], &schema.Result{
		ID: job.ID, Meta: job.Meta, Status: schema.OK, Output: job.Input,
		Metrics: schema.Metrics{Status: make([]schema.ArrayStatus, job.Input.Shape[0])},
	}
}

func (p *manualWorker) answer(tag string, r *schema.Result) {
	p.t.Helper()
	_, err := p.server.JS.Publish(p.t.Context(), "fft.results.default."+tag, schema.AppendResult(nil, r))
	natstest.Must(p.t, err)
}

// noise returns a job of complex128 samples, and those samples.
func noise(shape ...int) (*schema.Job, []complex128) {
	size := 1
	for _, n := range shape {
		size *= n
	}
	random := rand.New(rand.NewPCG(1, uint64(size)))
	x := make([]complex128, size)
	for i := range x {
		x[i] = complex(random.NormFloat64(), random.NormFloat64())
	}
	return &schema.Job{Input: schema.Array{DType: schema.Complex128, Shape: shape, Data: toBytes(x)}}, x
}

// batchOfJobs returns a batch whose n arrays are so long that each is a job.
func batchOfJobs(n int) *schema.Job {
	job, _ := noise(n, 512)
	return job
}

func toBytes(x []complex128) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, x) // complex128 has a fixed size
	return data
}
