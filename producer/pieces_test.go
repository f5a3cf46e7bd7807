package producer_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

func reals(r *rand.Rand, shape ...int) *schema.Array {
	values := make([]float64, shape[0]*shape[1])
	for i := range values {
		values[i] = r.Float64()
	}
	return &schema.Array{DType: schema.Float64, Shape: shape, Data: device.Bytes(values)}
}

func elementOf(a *schema.Array, i int) complex128 {
	return (&sample.Array{DType: sample.DType(a.DType), Data: a.Data}).At(i)
}

// wantUncut compares a result with that of the whole batch as one job.
func wantUncut(t *testing.T, job *schema.Job, got *schema.Result) {
	t.Helper()
	host := cpu.New()
	want, err := engine.New(host, host, engine.Options{}).Run(t.Context(), job, nil)
	natstest.Must(t, err)
	name := fmt.Sprintf("%s of %v with %+v", job.Op, job.Input.Shape, job.Params)
	if !slices.Equal(got.Output.Shape, want.Output.Shape) || got.Metrics.Status != nil && !slices.Equal(got.Metrics.Status, want.Metrics.Status) {
		t.Fatalf("%s: got %v with the statuses %v, want %v with %v", name, got.Output.Shape, got.Metrics.Status, want.Output.Shape, want.Metrics.Status)
	}
	got.Output.DType = want.Output.DType
	var difference, largest float64
	each := len(want.Output.Data) / want.Output.DType.Size() / len(want.Metrics.Status)
	for i := range each * len(want.Metrics.Status) {
		if v := elementOf(&want.Output, i); want.Metrics.Status[i/each] == schema.ArrayOK {
			difference = max(difference, cmplx.Abs(elementOf(&got.Output, i)-v))
			largest = max(largest, cmplx.Abs(v))
		}
	}
	if !(difference <= 1e-12*largest) {
		t.Fatalf("%s differs from the uncut answer by %g of %g", name, difference, largest)
	}
}

func longJob(r *rand.Rand) *schema.Job {
	job := &schema.Job{Op: []schema.Op{schema.PSD, schema.PSD, schema.Spectrogram, schema.STFT, schema.Convolve, schema.Correlate}[r.IntN(6)]}
	job.Input = *reals(r, 1+r.IntN(2), 2000+r.IntN(1000))
	p := &job.Params
	if job.Op == schema.Convolve || job.Op == schema.Correlate {
		p.Kernel = reals(r, 1, []int{1, 2, 33, 700, 3100}[r.IntN(5)])
		p.Mode = []string{"full", "same", "valid"}[r.IntN(3)]
		return job
	}
	p.NPerSeg = []int{16, 31, 256, 1999}[r.IntN(4)]
	p.NOverlap = new(r.IntN(p.NPerSeg * 15 / 16))
	p.Center = job.Op == schema.STFT && r.IntN(3) > 0
	if job.Op == schema.PSD {
		p.Average = []string{"mean", "max"}[r.IntN(2)]
		p.DB = r.IntN(2) == 0
		p.Shift = r.IntN(2) == 0
		if r.IntN(2) == 0 {
			p.Bins = &schema.Bins{From: 2, To: 8}
			p.Filters = reals(r, 3, 6)
		}
	}
	return job
}

func TestCutSignalGivesTheUncutAnswer(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	r := rand.New(rand.NewPCG(4, 4))
	s.startWorker()
	s.startWorker()
	const batches = 80
	for range batches {
		job := longJob(r)
		got, err := s.Do(natstest.Context(t), job)
		natstest.Must(t, err)
		wantUncut(t, job, got)
		if job.Op == schema.PSD {
			id, err := s.detach(job)
			natstest.Must(t, err)
			got, err = s.collect(id)
			natstest.Must(t, err)
			wantUncut(t, job, got)
			natstest.Must(t, s.Remove(t.Context(), id))
		}
	}
	if jobs, blobs := s.State(natstest.Jobs).LastSeq, s.State(inputs).Msgs; jobs < 4*batches || blobs != 0 {
		t.Errorf("%d batches went as %d jobs, and left %d chunks", batches, jobs, blobs)
	}
}

func TestNaNInOnePieceFlagsItsArrayOnly(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	r := rand.New(rand.NewPCG(5, 5))
	s.startWorker()
	for _, op := range []schema.Op{schema.PSD, schema.STFT} {
		job := &schema.Job{Op: op, Input: *reals(r, 3, 20_000)}
		copy(job.Input.Data[8*30_000:], device.Bytes([]float64{math.NaN()}))
		got, err := s.Do(natstest.Context(t), job)
		natstest.Must(t, err)
		wantUncut(t, job, got)
		if got.Metrics.Status[1] != schema.NotFinite || !math.IsNaN(got.Metrics.Checksum[1]) || !(got.Metrics.Checksum[2] > 0) {
			t.Errorf("%s: got %+v", op, got.Metrics)
		}
	}
}

func TestLargeMatrixIsStoredOnceAndAgainIfLost(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	r := rand.New(rand.NewPCG(6, 6))
	job := &schema.Job{Op: schema.Matmul, Input: *reals(r, 300, 100), Params: schema.Params{Matrix: reals(r, 100, 50)}}
	wait := s.start(natstest.Context(t), job)
	s.awaitJobs(2)
	chunks := s.State(inputs).Msgs
	natstest.Must(t, s.Server.Stream(inputs).Purge(t.Context()))
	s.startWorker()
	got, err := wait()
	natstest.Must(t, err)
	wantUncut(t, job, got)
	if state := s.State(inputs); state.LastSeq != 2*chunks || state.Msgs != 0 {
		t.Errorf("a matrix of %d chunks took %d, and %d are left", chunks, state.LastSeq, state.Msgs)
	}
}

func TestCutDecibelsReachBeyondSinglePrecision(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	s.startWorker()
	for amplitude, want := range map[float64]float64{1e-25: -500, 1e25: 500} {
		job := &schema.Job{Op: schema.PSD, Input: schema.Array{DType: schema.Float32, Shape: []int{20_000}, Data: device.Bytes(slices.Repeat([]float32{float32(amplitude)}, 20_000))}}
		job.Params = schema.Params{Detrend: "none", Scaling: "spectrum", DB: true}
		r, err := s.Do(natstest.Context(t), job)
		natstest.Must(t, err)
		if got := real(elementOf(&r.Output, 0)); r.Status != schema.OK || !(math.Abs(got-want) < 1e-3) {
			t.Errorf("got %v dB, %s; want %v", got, r.Status, want)
		}
	}
}
