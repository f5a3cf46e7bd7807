package producer_test

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Small limits cut a small batch into many parts.
const (
	maxPayload  = 16 << 10
	streamBytes = 256 << 10
)

// site is a server and a producer.
type site struct {
	*natstest.Server
	*producer.Producer
	t *testing.T
}

func newSite(t *testing.T, o producer.Options) *site {
	t.Helper()
	return join(t, natstest.Start(t, maxPayload), o)
}

func join(t *testing.T, server *natstest.Server, o producer.Options) *site {
	t.Helper()
	o.StreamBytes = streamBytes
	p, err := producer.New(natstest.Context(t), server.Connect(), o)
	natstest.Must(t, err)
	t.Cleanup(p.Close)
	return &site{server, p, t}
}

// work runs a real worker until the test ends.
func (s *site) work() { s.workWith(worker.Options{}) }

func (s *site) workWith(o worker.Options) {
	conn, done := s.Connect(), make(chan error, 1)
	go func() { done <- worker.Run(s.t.Context(), conn, o) }()
	s.t.Cleanup(func() { natstest.Must(s.t, natstest.Receive(s.t, done)) })
}

// start does a batch in the background. wait returns what Do did.
func (s *site) start(ctx context.Context, job *schema.Job) (wait func() (*schema.Result, error)) {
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

func (s *site) awaitJobs(n uint64) {
	s.t.Helper()
	natstest.Await(s.t, "jobs to be stored", func() bool { return s.State(natstest.Jobs).Msgs >= n })
}

// puppet is a worker whose every step the test takes.
type puppet struct {
	*site
	jobs chan *nats.Msg
}

// puppet sees the jobs as they are published, and leaves them in their stream.
func (s *site) puppet() *puppet {
	p := &puppet{s, make(chan *nats.Msg, 1024)}
	_, err := s.JS.Conn().ChanSubscribe("fft.jobs.default.>", p.jobs)
	natstest.Must(s.t, err)
	natstest.Must(s.t, s.JS.Conn().FlushTimeout(time.Minute))
	return p
}

// take returns the next job's tag and a result for it, which echoes its samples.
func (p *puppet) take() (tag string, echo *schema.Result) {
	p.t.Helper()
	m := natstest.Receive(p.t, p.jobs)
	job, err := schema.DecodeJob(m.Data)
	natstest.Must(p.t, err)
	return m.Subject[len("fft.jobs.default."):], &schema.Result{
		ID: job.ID, Meta: job.Meta, Status: schema.OK, Output: job.Input,
		Metrics: schema.Metrics{Status: make([]schema.ArrayStatus, job.Input.Shape[0])},
	}
}

func (p *puppet) answer(tag string, r *schema.Result) {
	p.t.Helper()
	_, err := p.JS.Publish(p.t.Context(), "fft.results.default."+tag, schema.AppendResult(nil, r))
	natstest.Must(p.t, err)
}

// noise returns a job of complex128 samples, and those samples.
func noise(shape ...int) (*schema.Job, []complex128) {
	size := 1
	for _, n := range shape {
		size *= n
	}
	random, x := rand.New(rand.NewPCG(1, uint64(size))), make([]complex128, size)
	for i := range x {
		x[i] = complex(random.NormFloat64(), random.NormFloat64())
	}
	return &schema.Job{Input: schema.Array{DType: schema.Complex128, Shape: shape, Data: toBytes(x)}}, x
}

// parts returns a job whose arrays are so long that each is a part.
func parts(n int) *schema.Job {
	job, _ := noise(n, 512)
	return job
}

func toBytes(x []complex128) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, x) // complex128 has a fixed size
	return data
}
