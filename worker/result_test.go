package worker_test

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

func TestResultGoesToItsJobsQueueAndTag(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(worker.Options{Queue: "lab", Name: "bench-1"})
	job := zeros(4)
	job.Meta = []byte("\x81\xa1k\x07")
	job.Input.Data = []byte{0, 1, 0, 0}

	keys := map[string]bool{"": true}
	for range 2 {
		_, err := s.JS.Publish(t.Context(), "fft.jobs.lab.a.b", encode(job))
		natstest.Must(t, err)
		r, m := s.nextResult()
		if m.Subject != "fft.results.lab.a.b" || r.ID != job.ID || !bytes.Equal(r.Meta, job.Meta) || r.Status != schema.OK {
			t.Fatalf("%s got %+v", m.Subject, r)
		}
		if keys[r.Key] || m.Header.Get(jetstream.MsgIDHeader) != r.Key {
			t.Errorf("key %q must be new and be the message's id; the headers are %v", r.Key, m.Header)
		}
		keys[r.Key] = true
		if run := r.Run; run.Worker != "bench-1" || run.Engine != "cpu" || run.Device == "" || run.Attempt != 1 || run.Launches < 1 {
			t.Errorf("run is %+v", run)
		}
		got := make([]complex64, 4)
		_, err = binary.Decode(r.Output.Data, binary.LittleEndian, got)
		if want := []complex64{1, -1i, -1, 1i}; err != nil || !slices.Equal(got, want) {
			t.Errorf("the output is %v (%v), want %v", got, err, want)
		}
	}
	s.AwaitEmpty("FFT_JOBS_lab")
	if stored := s.State("FFT_RESULTS_lab").Msgs; stored != 2 {
		t.Errorf("%d results are stored, want 2", stored)
	}
}

func TestEmptyBatchGivesAnEmptyResult(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(worker.Options{})
	if r := s.resultOf(zeros(3, 0, 8)); r.Status != schema.OK || !slices.Equal(r.Output.Shape, []int{3, 0, 8}) || len(r.Metrics.Status) != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestKeepIsTheResultsLifetime(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(worker.Options{})
	for _, c := range []struct {
		op         schema.Op
		keep, want time.Duration
	}{
		{schema.FFT, 0, 7 * 24 * time.Hour},
		{schema.FFT, time.Hour, time.Hour},
		{"refused", 2 * time.Hour, 2 * time.Hour},
	} {
		job := zeros(8)
		job.Op = c.op
		job.Keep = c.keep
		s.send("tag", encode(job))
		_, m := s.nextResult()
		if got, err := time.ParseDuration(m.Header.Get(jetstream.MsgTTLHeader)); err != nil || got != c.want {
			t.Errorf("%s with keep %v lives %v (%v), want %v", c.op, c.keep, got, err, c.want)
		}
	}
	s.AwaitEmpty(natstest.Jobs) // so the stream took those lifetimes
}

func TestSitesOwnResultsStreamIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	own, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: natstest.Results, Subjects: []string{"fft.results.default.>"}})
	natstest.Must(t, err)
	s.startWorker(worker.Options{StreamBytes: 1 << 20})
	s.wantGoodJobDone()
	s.AwaitEmpty(natstest.Jobs)
	after := s.Stream(natstest.Results).CachedInfo()
	if before := own.CachedInfo().Config; after.State.Msgs != 1 || !reflect.DeepEqual(after.Config, before) {
		t.Errorf("the stream holds %d results, and its settings went from\n%+v to\n%+v", after.State.Msgs, before, after.Config)
	}
}

func TestStreamBytesEnlargesAndNeverShrinks(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	for _, step := range []struct{ ask, want int64 }{{2 << 20, 2 << 20}, {1 << 20, 2 << 20}, {0, 2 << 20}, {4 << 20, 4 << 20}} {
		s.startWorker(worker.Options{StreamBytes: step.ask})()
		for _, name := range []string{natstest.Jobs, natstest.Results} {
			if got := s.Stream(name).CachedInfo().Config.MaxBytes; got != step.want {
				t.Errorf("after asking for %d, %s has %d bytes, want %d", step.ask, name, got, step.want)
			}
		}
	}
}
