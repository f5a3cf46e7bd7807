package worker_test

import (
	"context"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site is a server, and a client that knows only the wire format.
type site struct {
	*natstest.Server
	t       *testing.T
	results chan *nats.Msg
}

func newSite(t *testing.T, maxPayload int) *site {
	t.Helper()
	s := &site{Server: natstest.Start(t, maxPayload), t: t, results: make(chan *nats.Msg, 256)}
	_, err := s.JS.Conn().ChanSubscribe("fft.results.>", s.results)
	natstest.Must(t, err)
	return s
}

// work returns once a worker takes jobs. stop, which the test's end also calls, waits for it.
func (s *site) work(o worker.Options) (stop func()) {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	conn, ready, done := s.Connect(), make(chan struct{}, 2), make(chan error, 1)
	o.Ready = func(worker.Info) { ready <- struct{}{} }
	go func() {
		done <- worker.Run(ctx, conn, o)
		ready <- struct{}{}
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := natstest.Receive(s.t, done); err != nil {
			s.t.Errorf("the worker ended with: %v", err)
		}
	})
	s.t.Cleanup(stop)
	natstest.Receive(s.t, ready)
	return stop
}

func (s *site) send(tag string, message []byte) {
	s.t.Helper()
	_, err := s.JS.Publish(s.t.Context(), "fft.jobs.default."+tag, message)
	natstest.Must(s.t, err)
}

func (s *site) next() (*schema.Result, *nats.Msg) {
	s.t.Helper()
	m := natstest.Receive(s.t, s.results)
	result, err := schema.DecodeResult(m.Data)
	natstest.Must(s.t, err)
	return result, m
}

func (s *site) ask(job *schema.Job) *schema.Result {
	s.t.Helper()
	s.send("tag", encode(job))
	result, _ := s.next()
	return result
}

func (s *site) wantGoodJobDone() {
	s.t.Helper()
	if r := s.ask(zeros(2, 8)); r.Status != schema.OK {
		s.t.Fatalf("a good job is %s: %v", r.Status, r.Error)
	}
}

func zeros(shape ...int) *schema.Job {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return &schema.Job{ID: "job", Input: schema.Array{DType: schema.Int8, Shape: shape, Data: make([]byte, size)}}
}

func encode(job *schema.Job) []byte { return schema.AppendJob(nil, job) }
