package producer_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// awaitListed waits until so many batches have records, and returns them.
func (s *fixture) awaitListed(count int) []monitor.Batch {
	s.t.Helper()
	lister := monitor.NewBatchLister(s.Connect(), nil)
	var list *monitor.BatchList
	natstest.Await(s.t, "batches to be listed", func() bool {
		var err error
		list, err = lister.List(s.t.Context())
		natstest.Must(s.t, err)
		return len(list.Batches) == count && list.Batches[count-1].Owner != ""
	})
	return list.Batches
}

func (s *fixture) cancel(id string) {
	s.t.Helper()
	_, err := monitor.CancelBatch(s.t.Context(), s.Connect(), nil, id, "ann")
	natstest.Must(s.t, err)
}

func TestCancellingOneCallLeavesTheOthers(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{Owner: "bea", Priority: producer.Low})
	first := s.start(t.Context(), batchOfJobs(2))
	s.awaitJobs(2)
	second := s.start(t.Context(), batchOfJobs(2))
	if b := s.awaitListed(2)[0]; b.Owner != "bea" || b.Priority != "low" || b.Op != "fft" {
		t.Errorf("got %+v", b)
	}

	s.cancel(s.ID() + ".1")
	if _, err := first(); !errors.Is(err, producer.ErrCancelled) || !strings.Contains(err.Error(), "by ann") {
		t.Errorf("got %v", err)
	}
	s.startWorker()
	_, err := second()
	natstest.Must(t, err)
}

func TestCancellingAProducerFailsItsLaterCalls(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	first := s.start(t.Context(), batchOfJobs(2))
	s.awaitListed(1)
	s.cancel(s.ID())
	_, firstErr := first()
	_, laterErr := s.Do(t.Context(), batchOfJobs(1))
	if !errors.Is(firstErr, producer.ErrCancelled) || !errors.Is(laterErr, producer.ErrCancelled) {
		t.Errorf("got %v, and then %v", firstErr, laterErr)
	}
}

func TestCancellingABatchThatIsStillBeingDetached(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{Owner: "bea"})
	job := batchOfJobs(1)
	_, err := s.DetachAll(t.Context(), job.Op, 2, func(number int) (*schema.Job, io.Reader, error) {
		if number == 1 {
			b := s.awaitListed(1)[0]
			s.cancel(b.ID)
		}
		return job, strings.NewReader(string(job.Input.Data)), nil
	})
	if left := s.State(natstest.Jobs).Msgs; !errors.Is(err, producer.ErrCancelled) || left != 0 {
		t.Errorf("got %v, with %d jobs left", err, left)
	}
}

func TestFolderThatDoesNotFitLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	job := batchOfJobs(4) // each fits, and five are over half of the stream
	opened := 0
	_, err := s.DetachAll(t.Context(), job.Op, 5, func(int) (*schema.Job, io.Reader, error) {
		opened++
		return job, strings.NewReader(string(job.Input.Data)), nil
	})
	refusal, _ := errors.AsType[*schema.Error](err)
	if left := s.State(natstest.Jobs).Msgs; refusal == nil || refusal.Code != schema.TooLarge || opened < 2 || left != 0 {
		t.Errorf("got %v at member %d, with %d jobs left", err, opened, left)
	}
}

func TestBadOwnerAndPriorityAreRefused(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t, maxPayload).Connect()
	for want, o := range map[string]producer.Options{
		"use low, normal or high": {Priority: "urgent"},
		"at most 256":             {Owner: strings.Repeat("a", 257)},
	} {
		if _, err := producer.New(t.Context(), conn, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRecordOfAnUnfinishedDetachLastsAsLongAsItsJobs(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{Owner: "bea"})
	job := batchOfJobs(1)
	var lifetime time.Duration
	_, err := s.DetachAll(t.Context(), job.Op, 2, func(number int) (*schema.Job, io.Reader, error) {
		if number == 1 {
			id := s.awaitListed(1)[0].ID
			record, err := s.Server.Stream("FFT_BATCHES_default").GetLastMsgForSubject(t.Context(), "fft.batches.default.detached."+id+".record.all")
			natstest.Must(t, err)
			lifetime, err = time.ParseDuration(record.Header.Get("Nats-TTL"))
			natstest.Must(t, err)
		}
		return job, strings.NewReader(string(job.Input.Data)), nil
	})
	natstest.Must(t, err)
	if b := s.awaitListed(1)[0]; lifetime < schema.DefaultKeep || b.State != monitor.Waiting {
		t.Errorf("while it was stored, its record had %v; it is now %+v", lifetime, b)
	}
}
