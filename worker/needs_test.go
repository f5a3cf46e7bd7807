package worker_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// newShare returns a share named "data", with a file of zeros.
func newShare(t *testing.T, bytes int) map[string]string {
	t.Helper()
	dir := t.TempDir()
	natstest.Must(t, os.WriteFile(filepath.Join(dir, "zeros"), make([]byte, bytes), 0o600))
	return map[string]string{"data": dir}
}

func fileJob(path string, length int) *schema.Job {
	file := &schema.File{Share: "data", Path: path, Bytes: length}
	return &schema.Job{ID: "file", Input: schema.Array{DType: schema.Int8, Shape: []int{length}, File: file}}
}

// primeJob is tiny, but its transform needs hundreds of megabytes.
func primeJob() *schema.Job {
	job := zeros(1)
	job.N = []int{4_194_301}
	job.AllowBlob = true
	return job
}

func TestJobThatNoWorkerCanDoFailsAfterAckWait(t *testing.T) {
	t.Parallel()
	const ackWait = time.Second
	writing := fileJob("zeros", 8)
	writing.Output = &schema.File{Share: "data", Path: ".fftq-0123456789abcdef-x.tmp", Bytes: 64}
	for name, c := range map[string]struct {
		options worker.Options
		job     *schema.Job
		code    schema.Code
		cause   string
	}{
		"no share":  {worker.Options{}, fileJob("zeros", 8), schema.Denied, `lacks the share "data"`},
		"read-only": {worker.Options{Shares: newShare(t, 8)}, writing, schema.Denied, `may only read the share "data"`},
		"job bytes": {worker.Options{MaxJobBytes: 500}, zeros(1000), schema.TooLarge, "--max-job-bytes"},
		"memory":    {worker.Options{MemoryBytes: 256 << 20}, primeJob(), schema.TooLarge, "--memory"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t, 0)
			c.options.AckWait = ackWait
			c.options.Name = "odd one"
			s.startWorker(c.options)
			sent := time.Now()
			r := s.resultOf(c.job)
			wantError(t, r, c.code, c.cause)
			wantError(t, r, c.code, `"odd one"`)
			if waited := time.Since(sent); waited < ackWait {
				t.Errorf("the job failed after only %v", waited)
			}
			s.wantGoodJobDone()
		})
	}
}

func TestJobThatCouldNeverBeDoneFailsAtOnce(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	stop := s.startWorker(worker.Options{AckWait: time.Hour, MaxJobBytes: 500})
	wantError(t, s.resultOf(fileJob("../secret", 8)), schema.Denied, "leaves the share")
	wantError(t, s.resultOf(directJob(1000)), schema.NotSent, "--max-job-bytes")
	wantError(t, s.call(encode(zeros(1000))), schema.Busy, "--max-job-bytes")
	stop()
	s.startWorker(worker.Options{Alone: true})
	wantError(t, s.resultOf(fileJob("zeros", 8)), schema.Denied, "lacks the share")
}

func TestJobWaitsForABusyWorkerThatCanDoIt(t *testing.T) {
	t.Parallel()
	// Jobs are taken in order here, so the able worker gets to the job only when its gate opens.
	s := fixtureOf(t, natstest.StartWithConfig(t, noDeleting))
	g, _ := s.startGatedWorker(worker.Options{Name: "able", Shares: newShare(t, 8), AckWait: 2 * time.Second})
	for range 2 {
		s.send("first", encode(zeros(testLength)))
	}
	natstest.Await(t, "the able worker to be full", func() bool { return s.consumer(natstest.Jobs).NumAckPending == 2 })
	stopOdd := s.startWorker(worker.Options{Name: "odd"})
	s.send("second", encode(fileJob("zeros", 8)))
	// The delays between eight deliveries add up to more than the ack wait.
	natstest.Await(t, "the job to be left often", func() bool { return s.consumer(natstest.Jobs).Delivered.Consumer >= 2+8 || len(s.results) > 0 })

	stopOdd()
	g.open()
	for range 3 {
		if r, _ := s.nextResult(); r.Status != schema.OK || r.Run.Worker != "able" || r.Run.Attempt != 1 {
			t.Errorf("job %q is %s (%v), and was run as %+v", r.ID, r.Status, r.Error, r.Run)
		}
	}
	s.AwaitEmpty(natstest.Jobs)
}

func TestWorkerDoesNotWadeThroughABatchThatItCannotDo(t *testing.T) {
	t.Parallel()
	const jobs = 1000
	s := newFixture(t, 0)
	s.startWorker(worker.Options{AckWait: time.Hour})()
	for range jobs {
		s.send("detached.files", encode(fileJob("zeros", 8)))
	}
	s.send("small", named("small", zeros(8)))
	s.startWorker(worker.Options{Name: "odd"})
	s.wantNextResult("small")
	if deliveries := s.consumer(natstest.Jobs).Delivered.Consumer; deliveries > jobs/4 {
		t.Errorf("the worker has been sent %d jobs", deliveries)
	}

	s.startWorker(worker.Options{Shares: newShare(t, 8), Answered: func(_ *schema.Job, r *schema.Result) {
		if r.Status != schema.OK || r.Run.Attempt != 1 {
			t.Errorf("a job is %s at attempt %d: %v", r.Status, r.Run.Attempt, r.Error)
		}
	}})
	s.AwaitEmpty(natstest.Jobs)
}

func TestReferenceInTheInputsOwnRangeIsLoadedOnce(t *testing.T) {
	t.Parallel()
	const length = 120 << 20 // one copy fits in the worker's memory, if the job runs alone, and two do not
	s := newFixture(t, 0)
	s.startWorker(worker.Options{Shares: newShare(t, length), MemoryBytes: 256 << 20, Alone: true})
	job := fileJob("zeros", length)
	job.Op = schema.CSD
	job.Params.Span = &schema.Span{Count: 4}
	job.Inputs = map[string]*schema.Array{"reference": &fileJob("zeros", length).Input}
	if r := s.resultOf(job); r.Status != schema.OK {
		t.Errorf("the job is %s: %v", r.Status, r.Error)
	}
	job.Inputs["reference"].File.Path = "./zeros"
	wantError(t, s.resultOf(job), schema.TooLarge, "--memory")
}
