package producer_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// releasedText is how released workers word the error for a lost blob.
const releasedText = "chunk 0 of blob in-X is not in FFT_INPUTS_default; it has expired, was removed, or was never stored"

// notFound returns a result for the same job that failed with the code not_found.
func notFound(r *schema.Result, text string) *schema.Result {
	return &schema.Result{ID: r.ID, Meta: r.Meta, Status: schema.Failed, Error: &schema.Error{Code: schema.NotFound, Message: text}}
}

// withOutputBlob stores samples as a blob, and returns a copy of the result that names it.
func (s *fixture) withOutputBlob(tag string, r *schema.Result, samples []byte) *schema.Result {
	s.t.Helper()
	ctx := natstest.Context(s.t)
	q, err := queue.Open(ctx, s.Connect(), queue.Config{})
	natstest.Must(s.t, err)
	named := *r
	named.Output.Blob, err = q.Outputs.Write(ctx, tag, "test", samples, time.Hour)
	natstest.Must(s.t, err)
	return &named
}

func (s *fixture) wantJobsSent(want uint64) {
	s.t.Helper()
	if sent := s.State(natstest.Jobs).LastSeq; sent != want {
		s.t.Errorf("%d jobs were sent, want %d", sent, want)
	}
}

func wantNotFound(t *testing.T, err error) {
	t.Helper()
	if refusal, ok := errors.AsType[*schema.Error](err); !ok || refusal.Code != schema.NotFound {
		t.Errorf("got %v, want not_found", err)
	}
}

func TestRepeatedResultSparesTheOutputBeingFetched(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	w := s.manualWorker()
	job := batchOfJobs(2)
	ctx := natstest.Context(t)
	delivering := make(chan struct{}, 2)
	resume := make(chan struct{})
	done := make(chan error, 1)
	go func() {
		done <- s.Producer.Stream(ctx, job, bytes.NewReader(job.Input.Data), func(producer.Part) error {
			delivering <- struct{}{}
			select {
			case <-resume:
			case <-ctx.Done():
			}
			return nil
		})
	}()
	tag, first := w.take()
	_, second := w.take()
	w.answer(tag, first)
	natstest.Receive(t, delivering) // until that call returns, the second output cannot be fetched

	repeated := s.withOutputBlob(tag, second, second.Output.Data)
	w.answer(tag, repeated)
	w.answer(tag, repeated)
	w.answer(tag, s.withOutputBlob(tag, second, second.Output.Data)) // as from another worker

	// Nobody waits for this one. Once its blob is gone, the producer has dealt with the results before it.
	late := s.withOutputBlob(tag, first, first.Output.Data)
	w.answer(tag, late)
	isStored := func(r *schema.Result) bool {
		_, err := s.Server.Stream(outputs).GetLastMsgForSubject(ctx, "fft.outputs.default."+tag+"."+r.Output.Blob.ID+".0")
		return err == nil
	}
	natstest.Await(t, "the late result's blob to be removed", func() bool { return !isStored(late) })
	if !isStored(repeated) {
		t.Fatal("the blob was removed before it was fetched")
	}
	close(resume)
	natstest.Must(t, natstest.Receive(t, done))
	s.wantJobsSent(2)
	if left := s.State(outputs).Msgs; left != 0 {
		t.Errorf("%d chunks are left", left)
	}
}

func TestRepeatedFailureSparesTheNextAttemptsInput(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	w := s.manualWorker()
	job, _ := noise(1, 5000)
	wait := s.start(natstest.Context(t), job)
	tag, first := w.take()
	natstest.Must(t, s.Server.Stream(inputs).Purge(t.Context()))
	w.answer(tag, notFound(first, releasedText))

	_, second := w.take()
	w.answer(tag, notFound(first, releasedText))
	w.answer(tag, s.withOutputBlob(tag, second, job.Input.Data))
	_, err := wait()
	natstest.Must(t, err)
	s.wantJobsSent(2)
}

func TestLostBlobIsSentAgainWhateverTheErrorSays(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	w := s.manualWorker()
	job, _ := noise(1, 5000)
	wait := s.start(natstest.Context(t), job)
	tag, r := w.take()
	natstest.Must(t, s.Server.Stream(inputs).Purge(t.Context()))
	s.awaitJobs(1)
	w.answer(tag, notFound(r, "the samples have expired"))
	s.AwaitEmpty(natstest.Results)
	s.startWorker()
	_, err := wait()
	natstest.Must(t, err)
	s.wantJobsSent(2)
}

func TestJobWithoutBlobsIsNotSentAgainWhateverTheErrorSays(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	w := s.manualWorker()
	wait := s.start(natstest.Context(t), batchOfJobs(1))
	tag, r := w.take()
	w.answer(tag, notFound(r, releasedText))
	_, err := wait()
	wantNotFound(t, err)
	s.wantJobsSent(1)
}

func TestMissingFileBesideABlobFailsTheBatchAtOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, ".fftq-file.tmp")
	natstest.Must(t, os.WriteFile(path, make([]byte, 1<<20), 0o600))
	r := rand.New(rand.NewPCG(8, 8))
	largeMatrix := &schema.Job{Op: schema.Matmul, Input: *reals(r, 1, 100), Params: schema.Params{Matrix: reals(r, 100, 50)}}
	largeMatrix.Input.File = &schema.File{Path: path}
	largeInput, _ := noise(1, 5000)
	largeInput.Output = &schema.File{Path: path}

	for name, job := range map[string]*schema.Job{"input file": largeMatrix, "output file": largeInput} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t, producer.Options{WritableShares: map[string]string{"data": dir}})
			s.startWorkerWith(worker.Options{WritableShares: map[string]string{"data": t.TempDir()}})
			err := s.Producer.Stream(natstest.Context(t), job, bytes.NewReader(job.Input.Data), func(producer.Part) error { return nil })
			wantNotFound(t, err)
			s.wantJobsSent(1)
			if s.State(inputs).LastSeq == 0 {
				t.Error("the job named no blob")
			}
		})
	}
}

func TestCollectReadsOnOnlyAfterALostBlob(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, text string
		length     int
		readsOn    bool
	}{
		{"blob", "the samples have expired", 3000, true},
		{"no blob", releasedText, 8, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newFixture(t, producer.Options{})
			w := s.manualWorker()
			job, _ := noise(1, c.length)
			id, err := s.detach(job)
			natstest.Must(t, err)
			tag, r := w.take()
			w.answer(tag, notFound(r, c.text))
			w.answer(tag, s.withOutputBlob(tag, r, job.Input.Data))
			_, err = s.collect(id)
			if c.readsOn {
				natstest.Must(t, err)
			} else if err == nil || !strings.Contains(err.Error(), c.text) {
				t.Errorf("got %v, want the worker's error", err)
			}
		})
	}
}
