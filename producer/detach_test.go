package producer_test

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

func (s *fixture) detach(job *schema.Job) (string, error) {
	return s.Detach(natstest.Context(s.t), job, bytes.NewReader(job.Input.Data))
}

// collect puts a detached batch's output together, and fails the test if a part comes twice.
func (s *fixture) collect(id string) (*schema.Result, error) {
	r := &schema.Result{Status: schema.OK}
	seen := map[int]bool{}
	var sizes schema.Sizes
	return r, s.Collect(natstest.Context(s.t), id, func(job *schema.Job) (err error) {
		sizes, err = job.Sizes()
		r.Meta = job.Meta
		r.Output = schema.Array{Shape: sizes.OutShape(), Data: make([]byte, sizes.Arrays*sizes.OutBytes)}
		return err
	}, func(p producer.Part) error {
		if seen[p.First] && p.Metrics.Status != nil {
			s.t.Errorf("part %d came twice", p.First)
		}
		seen[p.First] = p.Metrics.Status != nil
		copy(r.Output.Data[p.First*sizes.OutBytes+p.Offset:], p.Output.Data)
		return nil
	})
}

func TestDetachedBatchOutlivesItsProducerUntilRemoved(t *testing.T) {
	t.Parallel()
	for name, shape := range map[string][]int{"parts": {3, 20, 100}, "blobs": {2, 3000}, "empty": {0, 8}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sender := newFixture(t, producer.Options{})
			job, _ := noise(shape...)
			job.Op = schema.IFFT
			job.Meta = []byte{0x80}
			id, err := sender.detach(job)
			natstest.Must(t, err)
			sender.Close()

			s := addProducer(t, sender.Server, producer.Options{})
			want := withoutBlobs(t, job)
			s.startWorker()
			for range 2 {
				r, err := s.collect(id)
				natstest.Must(t, err)
				wantSame(t, r, want)
				if !slices.Equal(r.Output.Shape, shape) || !bytes.Equal(r.Meta, job.Meta) {
					t.Errorf("got the shape %v and the meta %x", r.Output.Shape, r.Meta)
				}
			}
			natstest.Must(t, s.Remove(t.Context(), id))
			for stream := range s.JS.ListStreams(t.Context()).Info() {
				if stream.State.Msgs != 0 {
					t.Errorf("%s still holds %d messages", stream.Config.Name, stream.State.Msgs)
				}
			}
			if _, err := s.collect(id); err == nil || !strings.Contains(err.Error(), "holds no batch") {
				t.Errorf("got %v for a removed batch", err)
			}
		})
	}
}

func TestCollectDropsRepeatsAndNamesWhatIsGone(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	w := s.manualWorker()
	id, err := s.detach(batchOfJobs(3))
	natstest.Must(t, err)
	for range 3 {
		tag, r := w.take()
		isSecondJob := bytes.Contains(r.Meta, []byte("first\x01"))
		if !isSecondJob {
			w.answer(tag, r)
			w.answer(tag, r)
		}
	}
	natstest.Must(t, s.Server.Stream(natstest.Jobs).Purge(t.Context()))
	if _, err := s.collect(id); err == nil || !strings.Contains(err.Error(), "1 of 3 arrays are missing, the first being array 1") {
		t.Errorf("got %v", err)
	}
}

func TestPartialCollectGoesPastAResultWithNoMeta(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	w := s.manualWorker()
	id, err := s.detach(batchOfJobs(3))
	natstest.Must(t, err)
	tag, _ := w.take()
	w.answer(tag, &schema.Result{Status: schema.Failed, Error: &schema.Error{Code: schema.Poisoned, Message: "it was not even decoded"}})
	for range 2 {
		w.answer(w.take())
	}
	natstest.Must(t, s.Server.Stream(natstest.Jobs).Purge(t.Context()))

	parts := 0
	err = s.CollectPartial(natstest.Context(t), id, time.Time{}, func(*schema.Job) error { return nil }, func(producer.Part) error {
		parts++
		return nil
	})
	if !errors.Is(err, producer.ErrIncomplete) || !strings.Contains(err.Error(), "not even decoded") || parts != 2 {
		t.Errorf("got %d parts, and %v", parts, err)
	}
}

func TestDetachNamesTheStreamBytesThatWouldDo(t *testing.T) {
	t.Parallel()
	growing, _ := noise(10, 1)
	growing.N = []int{512}
	blobs, _ := noise(2, 3000)
	for name, job := range map[string]*schema.Job{"jobs": batchOfJobs(10), "results to come": growing, "blobs": blobs} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t, producer.Options{})
			_, err := s.detach(job)
			natstest.Must(t, err)
			stored := s.State(natstest.Jobs).LastSeq
			_, err = s.detach(job)
			if err == nil || s.State(natstest.Jobs).LastSeq != stored {
				t.Fatalf("the second batch gave %v, and stored %d jobs", err, s.State(natstest.Jobs).LastSeq-stored)
			}
			mebibytes, err := strconv.Atoi(regexp.MustCompile(`--stream-bytes (\d+)MiB`).FindStringSubmatch(err.Error())[1])
			natstest.Must(t, err)
			s.Producer, err = producer.New(t.Context(), s.Connect(), producer.Options{StreamBytes: int64(mebibytes) << 20})
			natstest.Must(t, err)
			defer s.Close()
			_, err = s.detach(job)
			natstest.Must(t, err)
		})
	}
}

func TestFailedDetachLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	job := batchOfJobs(8)
	job.Input.Data = job.Input.Data[:len(job.Input.Data)-1]
	if _, err := s.detach(job); err == nil || s.State(natstest.Jobs).Msgs != 0 {
		t.Errorf("got %v, with %d jobs left", err, s.State(natstest.Jobs).Msgs)
	}
}

func TestIDIsNeverAPattern(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	_, err := s.detach(batchOfJobs(1))
	natstest.Must(t, err)
	if err := s.Remove(t.Context(), "*"); err == nil || s.State(natstest.Jobs).Msgs != 1 {
		t.Errorf("got %v, with %d jobs left", err, s.State(natstest.Jobs).Msgs)
	}
}

func TestBatchesDetachedAtOnceStayWithinHalf(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	job := batchOfJobs(10) // one fits
	var accepted atomic.Int32
	var senders sync.WaitGroup
	for range 6 {
		other := addProducer(t, s.Server, producer.Options{})
		senders.Go(func() {
			if _, err := other.detach(job); err == nil {
				accepted.Add(1)
			} else if !strings.Contains(err.Error(), "half a stream") {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	if n, jobs := accepted.Load(), s.State(natstest.Jobs).Msgs; n > 1 || jobs != 10*uint64(n) {
		t.Errorf("%d batches were accepted, and %d jobs are stored", n, jobs)
	}
}
