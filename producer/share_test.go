package producer_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// byReference does a job from one file into another, and returns how many parts workers wrote themselves.
func (s *fixture) byReference(dir string, job schema.Job) (r *schema.Result, inPlace int, err error) {
	const header = 3
	sizes, err := job.Sizes()
	natstest.Must(s.t, err)
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, ".fftq-out.tmp")
	natstest.Must(s.t, os.WriteFile(in, append(make([]byte, header), job.Input.Data...), 0o600))
	natstest.Must(s.t, os.WriteFile(out, make([]byte, header+sizes.Arrays*sizes.OutBytes), 0o600))
	file, err := os.OpenFile(out, os.O_WRONLY, 0)
	natstest.Must(s.t, err)
	defer file.Close()
	job.Input.File = &schema.File{Path: in, Offset: header}
	job.Output = &schema.File{Path: out, Offset: header}
	err = s.Producer.Stream(natstest.Context(s.t), &job, nil, func(p producer.Part) error {
		if p.Output.File != nil {
			inPlace++
		}
		_, err := file.WriteAt(p.Output.Data, int64(header+p.First*sizes.OutBytes+p.Offset))
		return err
	})
	data, _ := os.ReadFile(out)
	return &schema.Result{Output: schema.Array{Shape: sizes.OutShape(), Data: data[header:]}}, inPlace, err
}

func TestJobsByReferenceGiveTheSameNumbers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	elsewhere := filepath.Join(t.TempDir(), "mount")
	natstest.Must(t, os.Symlink(dir, elsewhere))
	s := newFixture(t, producer.Options{WritableShares: map[string]string{"data": dir}, MaxJobBytes: 256 << 10})
	s.startWorkerWith(worker.Options{WritableShares: map[string]string{"data": elsewhere}})
	r := rand.New(rand.NewPCG(7, 7))
	for i := range 25 {
		job := longJob(r)
		job.Input = *reals(r, 2, 30_000)
		if i == 0 {
			job = &schema.Job{Input: *reals(r, 600, 100)}
		}
		got, inPlace, err := s.byReference(dir, *job)
		natstest.Must(t, err)
		wantUncut(t, job, got)
		if inPlace < 2 && job.Op != schema.PSD {
			t.Errorf("workers wrote %d parts of a %s", inPlace, job.Op)
		}
	}

	// An output that fails its checks comes in a message or a blob, so that it cannot overwrite a good one.
	job := &schema.Job{Input: *reals(r, 600, 100), Tolerance: new(0.0)}
	got, inPlace, err := s.byReference(dir, *job)
	natstest.Must(t, err)
	job.Tolerance = nil
	if inPlace != 0 {
		t.Errorf("workers wrote %d flagged parts", inPlace)
	}
	wantUncut(t, job, got)
}

func TestWorkerWithoutTheFileFailsTheBatchAtOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for want, o := range map[schema.Code]worker.Options{
		schema.Denied:   {Shares: map[string]string{"data": dir}},
		schema.NotFound: {WritableShares: map[string]string{"data": t.TempDir()}},
	} {
		s := newFixture(t, producer.Options{WritableShares: map[string]string{"data": dir}})
		s.startWorkerWith(o)
		_, _, err := s.byReference(dir, *batchOfJobs(1))
		if refusal, _ := errors.AsType[*schema.Error](err); refusal == nil || refusal.Code != want || s.State(natstest.Jobs).LastSeq != 1 {
			t.Errorf("got %v after %d jobs, want %s", err, s.State(natstest.Jobs).LastSeq, want)
		}
	}
}
