package producer_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

func TestWithNoWorkerAQuarterOfAStreamWaitsAndSaysSo(t *testing.T) {
	t.Parallel()
	core, logs := observer.New(zap.InfoLevel)
	s := newFixture(t, producer.Options{Logger: zap.New(core)})
	first, second := s.start(natstest.Context(t), batchOfJobs(20)), s.start(natstest.Context(t), batchOfJobs(20))

	// This is said only after a silence, in which the batches send all that they may.
	natstest.Await(t, "the warning", func() bool { return logs.FilterMessageSnippet("waiting for a worker").Len() > 0 })
	s.awaitJobs(4)
	if queued := s.State(natstest.Jobs).Bytes; queued > streamBytes/4 {
		t.Errorf("%d bytes are outstanding in a stream of %d", queued, streamBytes)
	}
	s.startWorker()
	for _, wait := range []func() (*schema.Result, error){first, second} {
		_, err := wait()
		natstest.Must(t, err)
	}
}

func TestShortInputFailsTheBatch(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	job := batchOfJobs(4)
	for _, extra := range []int{0, 100} {
		input := bytes.NewReader(job.Input.Data[:len(job.Input.Data)/4*3+extra])
		err := s.Producer.Stream(natstest.Context(t), job, input, func(producer.Part) error { return nil })
		if !errors.Is(err, io.ErrUnexpectedEOF) || !strings.Contains(err.Error(), "array 3 of 4") {
			t.Errorf("with 3 arrays and %d bytes: got %v", extra, err)
		}
		if left := s.State(natstest.Jobs).Msgs; left != 0 {
			t.Errorf("%d jobs are left", left)
		}
	}
}

func TestCancelWithdrawsOnlyThatBatchsJobs(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	other := s.start(natstest.Context(t), batchOfJobs(1))
	s.awaitJobs(1)
	w := s.manualWorker()
	for range 10 {
		ctx, cancel := context.WithCancel(natstest.Context(t))
		wait := s.start(ctx, batchOfJobs(20))
		w.take() // others may still be on their way to the stream
		cancel()
		if _, err := wait(); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		if left := s.State(natstest.Jobs).Msgs; left != 1 {
			t.Fatalf("%d jobs are left, want the other batch's 1", left)
		}
		for len(w.jobs) > 0 {
			<-w.jobs
		}
	}
	s.startWorker()
	_, err := other()
	natstest.Must(t, err)
}

func TestPurgedJobIsSentAgain(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	job, x := noise(3, 8)
	wait := s.start(natstest.Context(t), job)
	s.awaitJobs(1)
	natstest.Must(t, s.Server.Stream(natstest.Jobs).Purge(t.Context()))
	s.startWorker()
	r, err := wait()
	natstest.Must(t, err)
	wantDFT(t, r, x, 8)
}

func TestCloseLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	w := s.manualWorker()
	wait := s.start(natstest.Context(t), batchOfJobs(1))
	tag, r := w.take()
	w.answer(tag, r)
	_, err := wait()
	natstest.Must(t, err)

	// A pause keeps a late repeat unread, as if it came just as the producer closed.
	consumer := natstest.Receive(t, s.Server.Stream(natstest.Results).ConsumerNames(t.Context()).Name())
	_, err = s.JS.PauseConsumer(t.Context(), natstest.Results, consumer, time.Now().Add(time.Hour))
	natstest.Must(t, err)
	w.answer(tag, r)
	wait = s.start(natstest.Context(t), batchOfJobs(1))
	w.take()

	s.Close()
	if _, err := wait(); err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("the batch under way ended with %v", err)
	}
	if jobs, results := s.State(natstest.Jobs), s.State(natstest.Results); jobs.Msgs != 0 || results.Msgs != 0 || results.Consumers != 0 {
		t.Errorf("%d jobs, %d results and %d consumers are left", jobs.Msgs, results.Msgs, results.Consumers)
	}
}

func TestSitesOwnStreamKeepsResultsForOtherReaders(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t, maxPayload)
	_, err := server.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: natstest.Results, Subjects: []string{"fft.results.default.>"}})
	natstest.Must(t, err)
	s := addProducer(t, server, producer.Options{})
	s.startWorker()
	_, err = s.Do(natstest.Context(t), batchOfJobs(3))
	natstest.Must(t, err)
	s.Close()
	if kept := s.State(natstest.Results).Msgs; kept != 3 {
		t.Errorf("%d results are kept, want 3", kept)
	}
}
