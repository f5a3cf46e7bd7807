package worker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

const crashRecords = "FFT_MARKS_default"

func TestOnlyTheJobThatFaultsFiveWorkersIsPoisoned(t *testing.T) {
	t.Parallel()
	const innocents = 7
	s := newFixture(t, 0)
	s.startWorker(worker.Options{AckWait: time.Hour})()
	deadly := zeros(testLength)
	deadly.ID = "deadly"
	deadly.Meta = []byte{0x80}
	s.send("tag", encode(deadly))
	for i := range innocents {
		job := zeros(8)
		job.ID = fmt.Sprint(i)
		s.send("tag", encode(job))
	}
	s.crashWorkers(5, worker.Options{})

	s.startWorker(worker.Options{Device: faultyDevice()})
	for answered := map[string]bool{}; len(answered) <= innocents; {
		r, _ := s.nextResult()
		answered[r.ID] = true
		if r.ID != "deadly" && r.Status != schema.OK {
			t.Errorf("job %q is %s: %v", r.ID, r.Status, r.Error)
		} else if r.ID == "deadly" && (r.Error == nil || r.Error.Code != schema.Poisoned || r.Meta == nil) {
			t.Errorf("the deadly job got %+v", r)
		}
	}
	s.AwaitEmpty(natstest.Jobs)
	s.AwaitEmpty(crashRecords)
}

func TestJobHandedBackOftenIsNotBlamed(t *testing.T) {
	t.Parallel()
	const handBacks = 12
	s := newFixture(t, 0)
	for i := range handBacks {
		// Each worker starts the job, and stops while the launch still hangs.
		g, stop := s.startGatedWorker(worker.Options{AckWait: time.Hour, DrainTimeout: time.Millisecond})
		if i == 0 {
			s.send("tag", encode(zeros(testLength)))
		}
		natstest.Receive(t, g.entered)
		stop()
	}
	if left := s.State(crashRecords).Msgs; left != 0 {
		t.Errorf("%d crash records are left", left)
	}
	s.startWorker(worker.Options{})
	if r, _ := s.nextResult(); r.Status != schema.OK || r.Run.Attempt <= handBacks {
		t.Errorf("the job is %s at attempt %d: %v", r.Status, r.Run.Attempt, r.Error)
	}
}
