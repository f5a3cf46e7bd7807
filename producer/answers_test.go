package producer_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

const answerRate = 1000

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// answerJobs each set up one kind of job, on an input that is long enough to be cut.
var answerJobs = map[string]func(r *rand.Rand, job *schema.Job){
	"psd": func(r *rand.Rand, job *schema.Job) {
		job.Op = schema.PSD
		setFrames(r, job)
		job.Params.Average = oneOf(r, "mean", "max", "median")
		job.Params.Scaling = oneOf(r, "density", "spectrum", "amplitude")
		setSpectrumSteps(r, job, job.Params.Scaling != "amplitude")
	},
	"spectrogram": func(r *rand.Rand, job *schema.Job) {
		job.Op = schema.Spectrogram
		setFrames(r, job)
		job.Params.Scaling = oneOf(r, "density", "amplitude")
		if r.IntN(5) > 0 { // a row is a few frames, several pieces, or the whole signal
			job.Params.Integrate = oneOf(r, 0.2, 1, 2.9, 100)
			job.Params.Average = oneOf(r, "mean", "max")
		}
		setSpectrumSteps(r, job, job.Params.Scaling != "amplitude")
	},
	"pairs": func(r *rand.Rand, job *schema.Job) {
		job.Op = oneOf(r, schema.CSD, schema.Coherence, schema.Transfer)
		setFrames(r, job)
		// A channel's coherence with itself is 1 but for rounding, which would decide its peaks.
		if r.IntN(2) == 0 {
			job.Inputs = map[string]*schema.Array{"reference": signals(r, job.Input.DType, 1, job.Input.Shape[1])}
			setSpectrumSteps(r, job, job.Op == schema.CSD)
		} else {
			job.Params.Reference = oneOf(r, 1, schema.AllChannels)
			job.Params.WithCoherence = job.Op == schema.Transfer && r.IntN(2) == 0
		}
		if job.Op == schema.CSD {
			job.Params.Average = oneOf(r, "mean", "median")
		}
	},
	"correlate": func(r *rand.Rand, job *schema.Job) {
		job.Op = schema.Correlate
		job.Params.Kernel = signals(r, job.Input.DType, 1, oneOf(r, 3, 40))
		job.Params.Mode = oneOf(r, "full", "same", "valid")
		job.Params.Value = "magnitude"
		setPeaks(r, job)
	},
	"resample": func(r *rand.Rand, job *schema.Job) {
		job.Op = schema.Resample
		job.Params.Rate = oneOf(r, 20.0, 500, 1500, 441)
		if r.IntN(2) == 0 {
			job.Params.FC = new(5000.0)
			job.Params.Tune = new(5123.4)
		}
		if r.IntN(3) == 0 {
			setPeaks(r, job)
		}
	},
	"istft": func(r *rand.Rand, job *schema.Job) {
		job.Op = schema.ISTFT
		job.Params.Window.Name = "hamming"
		setFrames(r, job)
		job.Params.Center = r.IntN(2) == 0
		bins := oneOf(r, job.Params.NPerSeg, job.Params.NPerSeg/2+1)
		job.Input = *signals(r, schema.Complex128, 2, 150*bins)
		job.Input.Shape = []int{2, 150, bins}
	},
}

func signals(r *rand.Rand, dtype schema.DType, count, length int) *schema.Array {
	values := make([]float64, count*length*dtype.Size()/8)
	for i := range values {
		values[i] = r.NormFloat64()
	}
	return &schema.Array{DType: dtype, Shape: []int{count, length}, Data: device.Bytes(values)}
}

func setFrames(r *rand.Rand, job *schema.Job) {
	job.Params.NPerSeg = oneOf(r, 31, 64)
	job.Params.NOverlap = new(r.IntN(job.Params.NPerSeg * 3 / 4))
}

func setSpectrumSteps(r *rand.Rand, job *schema.Job, isPower bool) {
	switch p := &job.Params; r.IntN(4) {
	case 0:
		p.Band = &schema.Band{Low: -200, High: 300}
	case 1:
		if !job.Input.DType.IsComplex() {
			p.Bands = "mel,6"
		}
	case 2:
		if isPower {
			p.Bands = "20:100,100:200,150:490"
		}
	}
	job.Params.DB = r.IntN(3) == 0
	if r.IntN(2) == 0 {
		setPeaks(r, job)
	}
}

func setPeaks(r *rand.Rand, job *schema.Job) {
	p := &job.Params
	p.Peaks = oneOf(r, 0, 1, 5)
	if p.Peaks == 0 || r.IntN(2) == 0 {
		p.Threshold = new(oneOf(r, -1000, 0.001, 2))
	}
	p.Distance = oneOf(r, 0, 3, 2500)
}

func findsPeaks(job *schema.Job) bool { return job.Params.Peaks > 0 || job.Params.Threshold != nil }

// answer puts the parts of a batch together, as a caller of Stream or Collect has to.
type answer struct {
	job    *schema.Job
	sizes  schema.Sizes
	output []byte
	peaks  [][3]float64
}

func newAnswer(t *testing.T, job *schema.Job) *answer {
	sizes, err := job.Sizes()
	if err != nil {
		t.Fatalf("%s with %+v: %v", job.Op, job.Params, err)
	}
	return &answer{job: job, sizes: sizes, output: make([]byte, sizes.Arrays*sizes.OutBytes)}
}

func (a *answer) add(part producer.Part) error {
	if slices.ContainsFunc(part.Metrics.Status, func(s schema.ArrayStatus) bool { return s != schema.ArrayOK }) {
		return fmt.Errorf("the statuses are %v", part.Metrics.Status)
	}
	if !findsPeaks(a.job) {
		copy(a.output[part.First*a.sizes.OutBytes+part.Offset:], part.Output.Data)
		return nil
	}
	for row := range slices.Chunk(device.View[float64](part.Output.Data), 3) {
		a.peaks = append(a.peaks, [3]float64{float64(part.First) + row[0], row[1], row[2]})
	}
	return nil
}

func (a *answer) addWhole(result *schema.Result) error {
	return a.add(producer.Part{Output: result.Output, Metrics: result.Metrics})
}

// wantUncut compares the answer with that of the whole batch as one job.
func (a *answer) wantUncut(t *testing.T, way string) {
	t.Helper()
	if !findsPeaks(a.job) {
		wantUncut(t, a.job, &schema.Result{Output: schema.Array{Shape: a.sizes.OutShape(), Data: a.output}})
		return
	}
	host := cpu.New()
	result, err := engine.New(host, host, engine.Options{}).Run(t.Context(), a.job, nil)
	natstest.Must(t, err)
	uncut := newAnswer(t, a.job)
	natstest.Must(t, uncut.addWhole(result))
	a.wantPeaks(t, way, uncut.peaks)
}

// wantPeaks compares the answer's peaks with the wanted ones, in any order.
func (a *answer) wantPeaks(t *testing.T, way string, want [][3]float64) {
	t.Helper()
	byPlace := func(a, b [3]float64) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) }
	slices.SortFunc(a.peaks, byPlace)
	slices.SortFunc(want, byPlace)
	same := func(a, b [3]float64) bool {
		return byPlace(a, b) == 0 && math.Abs(a[2]-b[2]) <= 1e-9*max(1, math.Abs(b[2]))
	}
	if !slices.EqualFunc(a.peaks, want, same) {
		t.Fatalf("%s, %s with %+v gives %d peaks, and not %d:\n%.200s\n%.200s",
			way, a.job.Op, a.job.Params, len(a.peaks), len(want), fmt.Sprint(a.peaks), fmt.Sprint(want))
	}
}

// answerWays are the ways in which a batch can travel. Each gives its parts to an answer.
func answerWays(t *testing.T) (ways map[string]func(*answer) error, stored *fixture) {
	const streams = 256 << 20 // a detached batch claims space for all the peaks that it might find
	dir := t.TempDir()
	shares := map[string]string{"data": dir}
	stored = newFixture(t, producer.Options{Shares: shares, MaxJobBytes: 256 << 10, StreamBytes: streams})
	direct := addProducer(t, stored.Server, producer.Options{Transport: producer.Auto, StreamBytes: streams})
	for range 2 {
		stored.startWorkerWith(worker.Options{Shares: shares})
	}
	do := func(s *fixture) func(*answer) error {
		return func(a *answer) error {
			result, err := s.Do(natstest.Context(t), a.job)
			if err != nil {
				return err
			}
			return a.addWhole(result)
		}
	}
	stream := func(job *schema.Job, input io.Reader, a *answer) error {
		return stored.Producer.Stream(natstest.Context(t), job, input, a.add)
	}
	return map[string]func(*answer) error{
		"stored": do(stored),
		"direct": do(direct),
		"from a pipe": func(a *answer) error {
			return stream(a.job, iotest.HalfReader(bytes.NewReader(a.job.Input.Data)), a)
		},
		"detached": func(a *answer) error {
			id, err := stored.detach(a.job)
			if err != nil {
				return err
			}
			err = stored.Collect(natstest.Context(t), id, func(*schema.Job) error { return nil }, a.add)
			return errors.Join(err, stored.Remove(t.Context(), id))
		},
		"by reference": func(a *answer) error {
			job := *a.job
			job.Input.File = &schema.File{Path: filepath.Join(dir, "in")}
			natstest.Must(t, os.WriteFile(job.Input.File.Path, job.Input.Data, 0o600))
			return stream(&job, nil, a)
		},
	}, stored
}

func TestAnswersAreTheUncutOnesOnEveryWay(t *testing.T) {
	t.Parallel()
	for name, setUp := range answerJobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ways, stored := answerWays(t)
			r := rand.New(rand.NewPCG(13, uint64(len(name))))
			const batches = 12
			for range batches {
				job := &schema.Job{Input: *signals(r, oneOf(r, schema.Float64, schema.Complex128), 2, 5000+r.IntN(1000))}
				job.Params.FS = answerRate
				job.Params.Gain = oneOf(r, 0, 2.5)
				setUp(r, job)
				for _, way := range slices.Sorted(maps.Keys(ways)) {
					a := newAnswer(t, job)
					if err := ways[way](a); err != nil {
						t.Fatalf("%s, %s with %+v: %v", way, job.Op, job.Params, err)
					}
					a.wantUncut(t, way)
				}
			}
			if jobs := stored.State(natstest.Jobs).LastSeq; jobs < uint64(3*batches*len(ways)) {
				t.Errorf("%d batches went as only %d jobs, so few were cut", batches*len(ways), jobs)
			}
		})
	}
}

func TestPeakOnACutIsFoundOnce(t *testing.T) {
	t.Parallel()
	ways, _ := answerWays(t)
	// With a peak at every third sample, one of the three phases puts a peak on each side of every cut.
	const period, length = 3, 9000
	samples := make([]float64, period*length)
	var want [][3]float64
	for phase := range period {
		for i := period + phase; i < length-1; i += period {
			samples[phase*length+i] = 1
			want = append(want, [3]float64{float64(phase), float64(i), 1})
		}
	}
	job := &schema.Job{Op: schema.Convolve, Input: schema.Array{DType: schema.Float64, Shape: []int{period, length}, Data: device.Bytes(samples)}}
	job.Params.Kernel = &schema.Array{DType: schema.Float64, Shape: []int{1}, Data: device.Bytes([]float64{1})}
	job.Params.Threshold = new(0.5)
	for name, way := range ways {
		a := newAnswer(t, job)
		natstest.Must(t, way(a))
		a.wantPeaks(t, name, want)
	}
}

func TestDetachedBatchWithTooManyPeaksNamesTheThreshold(t *testing.T) {
	t.Parallel()
	ways, _ := answerWays(t)
	job := &schema.Job{Op: schema.Hilbert, Input: *signals(rand.New(rand.NewPCG(1, 3)), schema.Float64, 1, 1000)}
	job.Params.Threshold = new(0.0)
	job.Params.PeakLimit = 10
	refusal, _ := errors.AsType[*schema.Error](ways["detached"](newAnswer(t, job)))
	if refusal == nil || refusal.Code != schema.TooLarge || !strings.Contains(refusal.Message, "higher threshold") {
		t.Errorf("got %v", refusal)
	}
}
