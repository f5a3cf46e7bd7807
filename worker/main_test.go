package worker_test

import (
	"context"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

func TestMain(m *testing.M) { natstest.RunAndCheckLeaks(m) }

// fixture is a server, and a client that knows only the wire format.
type fixture struct {
	*natstest.Server
	t       *testing.T
	results chan *nats.Msg

	lastInfo worker.Info // of the worker that was started last
}

func newFixture(t *testing.T, maxPayload int) *fixture {
	t.Helper()
	return fixtureOf(t, natstest.Start(t, maxPayload))
}

func fixtureOf(t *testing.T, server *natstest.Server) *fixture {
	t.Helper()
	s := &fixture{Server: server, t: t, results: make(chan *nats.Msg, 2048)}
	_, err := s.JS.Conn().ChanSubscribe("fft.results.>", s.results)
	natstest.Must(t, err)
	return s
}

// startWorker returns once a worker takes jobs. stop, which the test's end also calls, waits for it.
func (s *fixture) startWorker(o worker.Options) (stop func()) {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	conn := s.Connect()
	ready := make(chan struct{}, 2)
	done := make(chan error, 1)
	o.Ready = func(info worker.Info) {
		s.lastInfo = info
		ready <- struct{}{}
	}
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

func (s *fixture) send(tag string, message []byte) {
	s.t.Helper()
	_, err := s.JS.Publish(s.t.Context(), "fft.jobs.default."+tag, message)
	natstest.Must(s.t, err)
}

func (s *fixture) nextResult() (*schema.Result, *nats.Msg) {
	s.t.Helper()
	m := natstest.Receive(s.t, s.results)
	result, err := schema.DecodeResult(m.Data)
	natstest.Must(s.t, err)
	return result, m
}

func (s *fixture) resultOf(job *schema.Job) *schema.Result {
	s.t.Helper()
	s.send("tag", encode(job))
	result, _ := s.nextResult()
	return result
}

func (s *fixture) wantGoodJobDone() {
	s.t.Helper()
	if r := s.resultOf(zeros(2, 8)); r.Status != schema.OK {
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
