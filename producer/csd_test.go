package producer_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// crossJob returns a csd whose arrays go many to a job, or in pieces, or as blobs.
func crossJob(r *rand.Rand) *schema.Job {
	channels := 1 + r.IntN(3)
	perChannel := []int{1, 2, 7}[r.IntN(3)]
	length := []int{40, 300, 5000}[r.IntN(3)]
	job := &schema.Job{Op: schema.CSD, Input: *reals(r, channels*perChannel, length)}
	job.Input.Shape = []int{channels, perChannel, length}

	p := &job.Params
	p.NPerSeg = []int{16, 31, 2500}[r.IntN(3)]
	if r.IntN(3) == 0 {
		job.Inputs = map[string]*schema.Array{"reference": reals(r, perChannel, length)}
	} else {
		p.Reference = r.IntN(channels + 1)
	}
	p.Value = []string{"", "magnitude"}[r.IntN(2)]
	p.DB = r.IntN(3) == 0
	if r.IntN(2) == 0 {
		p.Bins = &schema.Bins{From: 2, To: 8}
		p.Filters = reals(r, 3, 6)
	}
	return job
}

// fromPipe does a job whose samples come from a reader that cannot seek.
func (s *fixture) fromPipe(job *schema.Job) (*schema.Result, error) {
	sizes, err := job.Sizes()
	natstest.Must(s.t, err)
	output := schema.Array{Shape: sizes.OutShape(), Data: make([]byte, sizes.Arrays*sizes.OutBytes)}
	pipe := iotest.HalfReader(bytes.NewReader(job.Input.Data))
	err = s.Producer.Stream(natstest.Context(s.t), job, pipe, func(p producer.Part) error {
		copy(output.Data[p.First*sizes.OutBytes+p.Offset:], p.Output.Data)
		return nil
	})
	return &schema.Result{Output: output}, err
}

func TestCrossSpectraAreTheSameOnEveryWay(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	shares := map[string]string{"data": dir}
	s := newFixture(t, producer.Options{WritableShares: shares, MaxJobBytes: 128 << 10})
	s.startWorkerWith(worker.Options{WritableShares: shares})
	s.startWorkerWith(worker.Options{WritableShares: shares})
	r := rand.New(rand.NewPCG(8, 8))
	for range 40 {
		job := crossJob(r)
		got, err := s.Do(natstest.Context(t), job)
		natstest.Must(t, err)
		wantUncut(t, job, got)

		got, err = s.fromPipe(job)
		natstest.Must(t, err)
		wantUncut(t, job, got)

		got, _, err = s.byReference(dir, *job)
		natstest.Must(t, err)
		wantUncut(t, job, got)
	}
	if state := s.State(inputs); state.LastSeq == 0 || state.Msgs != 0 {
		t.Errorf("%d chunks of blobs were sent, and %d are left", state.LastSeq, state.Msgs)
	}
}

func TestCrossSpectraCanBeDetached(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	s.startWorker()
	r := rand.New(rand.NewPCG(9, 9))
	for done := 0; done < 20; {
		job := crossJob(r)
		if len(job.Input.Data) > streamBytes/8 {
			continue
		}
		id, err := s.detach(job)
		natstest.Must(t, err)
		got, err := s.collect(id)
		natstest.Must(t, err)
		wantUncut(t, job, got)
		natstest.Must(t, s.Remove(t.Context(), id))
		done++
	}
}

func TestNaNInTheReferenceFlagsEveryChannel(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	s.startWorker()
	const ok, flagged = schema.ArrayOK, schema.NotFinite
	for _, length := range []int{300, 20_000} { // whole, and in pieces
		for reference, want := range map[int][]schema.ArrayStatus{1: {ok, flagged, ok}, 2: {flagged, flagged, flagged}} {
			job := &schema.Job{Op: schema.CSD, Input: *reals(rand.New(rand.NewPCG(1, 1)), 3, length), Params: schema.Params{Reference: reference}}
			device.View[float64](job.Input.Data)[length+length/2] = math.NaN() // in the second channel
			got, err := s.Do(natstest.Context(t), job)
			natstest.Must(t, err)
			if !slices.Equal(got.Metrics.Status, want) {
				t.Errorf("%d samples, reference %d: got the statuses %v, want %v", length, reference, got.Metrics.Status, want)
			}
		}
	}
}

func TestAveragesOfPiecesGiveTheSameBytesInEveryRun(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	for range 3 {
		s.startWorker()
	}
	for _, op := range []schema.Op{schema.PSD, schema.CSD} {
		job := &schema.Job{Op: op, Input: *reals(rand.New(rand.NewPCG(2, 2)), 2, 30_000), Params: schema.Params{NPerSeg: 16}}
		first, err := s.Do(natstest.Context(t), job)
		natstest.Must(t, err)
		for run := range 6 {
			again, err := s.Do(natstest.Context(t), job)
			natstest.Must(t, err)
			if !bytes.Equal(again.Output.Data, first.Output.Data) {
				t.Fatalf("run %d of %s differs from the first", run+2, op)
			}
		}
	}
}
