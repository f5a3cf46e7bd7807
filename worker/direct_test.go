package worker_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

func directJob(shape ...int) *schema.Job {
	return &schema.Job{ID: "direct", Direct: true, Input: schema.Array{DType: schema.Int8, Shape: shape, Direct: true}}
}

func wantError(t *testing.T, r *schema.Result, code schema.Code, text string) {
	t.Helper()
	if r.Error == nil || r.Error.Code != code || !strings.Contains(r.Error.Message, text) {
		t.Errorf("got %s with %v, want %s with %q", r.Status, r.Error, code, text)
	}
}

func TestDirectJobOfAProducerThatIsGoneIsAnswered(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(worker.Options{})
	wantError(t, s.resultOf(directJob(100, 1000)), schema.NotSent, "the producer is gone")
	s.AwaitEmpty(natstest.Jobs)
}

func TestProducersThatStallHoldNoWorker(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	offers := make(chan *nats.Msg, 1024)
	_, err := s.JS.Conn().ChanSubscribe("fft.offers.default.stalled", offers)
	natstest.Must(t, errors.Join(err, s.JS.Conn().Flush()))
	s.startWorker(worker.Options{DrainTimeout: 1})

	// There are more jobs than slots. Half of them never connect, and half never send.
	const jobs = 6
	for range jobs {
		s.send("stalled", encode(directJob(100, 1000)))
	}
	var dialer direct.Dialer
	for seen := map[string]bool{}; len(seen) < jobs; {
		offer, err := direct.DecodeOffer(natstest.Receive(t, offers).Data)
		if err != nil || seen[offer.Key] {
			continue
		}
		seen[offer.Key] = true
		if len(seen)%2 == 0 {
			e, err := dialer.Accept(t.Context(), offer, false)
			natstest.Must(t, err)
			defer e.End()
		}
	}
	// The first result must be this job's. A stalled one's would mean that it had to wait for their end.
	if r := s.resultOf(zeros(2, 8)); r.ID != "job" || r.Status != schema.OK {
		t.Errorf("got the result of %q: %s, %v", r.ID, r.Status, r.Error)
	}
}

func (s *fixture) call(message []byte) *schema.Result {
	s.t.Helper()
	reply, err := s.JS.Conn().RequestWithContext(natstest.Context(s.t), "fft.call.default", message)
	natstest.Must(s.t, err)
	result, err := schema.DecodeResult(reply.Data)
	natstest.Must(s.t, err)
	return result
}

func TestCallsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 64<<10)
	s.startWorker(worker.Options{})
	inBlob := zeros(2, 8)
	inBlob.Input.Blob = &schema.Blob{ID: "b", Bytes: 16, Chunk: 16}
	wantError(t, s.call(encode(inBlob)), schema.BadJob, "holds all its samples")
	wantError(t, s.call(encode(directJob(2, 8))), schema.BadJob, "holds all its samples")
	wantError(t, s.call([]byte("hello")), schema.BadJob, "not a msgpack map")
	wantError(t, s.call(encode(zeros(20, 1000))), schema.TooLarge, "7 such arrays fit")
	if r := s.call(encode(zeros(7, 1000))); r.Status != schema.OK || r.ID != "job" {
		t.Errorf("got %s for %q: %v", r.Status, r.ID, r.Error)
	}
}

func TestCallCannotMakeAWorkerPublishInOurSubjects(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(worker.Options{})
	forged := zeros(1, 8)
	forged.ID = "forged"
	natstest.Must(t, s.JS.Conn().PublishRequest("fft.call.default", "fft.results.default.victim", encode(forged)))
	s.call(encode(zeros(2, 8)))
	if r := s.resultOf(zeros(2, 8)); r.ID != "job" {
		t.Errorf("the result of %q was published", r.ID)
	}
}

func TestWorkerWithNoCapacitySaysThatItIsBusy(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	g, _ := s.startGatedWorker(worker.Options{})
	defer g.open()
	for range 2 { // each takes a whole slot, and the worker has two
		natstest.Must(t, s.JS.Conn().PublishRequest("fft.call.default", "nowhere", encode(zeros(30_000, testLength))))
	}
	natstest.Receive(t, g.entered)
	natstest.Await(t, "the worker to be busy", func() bool {
		r := s.call(encode(zeros(0, 8))) // it is empty, so it needs no lane
		return r.Error != nil && r.Error.Code == schema.Busy && r.ID == "job"
	})
}
