package split_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

var usualLimits = split.Limits{MessageBytes: 8 << 20, OverheadBytes: 2560, MaxJobBytes: 1 << 30}

func TestOrdinaryBatchesAreCutByBytesAlone(t *testing.T) {
	for _, name := range []string{"fft", "psd", "spectrogram", "stft"} {
		for _, dtype := range []sample.DType{sample.Int8, sample.Int16, sample.CUint8, sample.Float32, sample.Complex64} {
			for length := 256; length <= 65536; length *= 4 {
				b := batch{Op: name, Input: array{dtype, []int{1 << 30}}, Params: map[string]any{"nperseg": length}}
				if name == "fft" {
					b = batch{Op: name, Input: array{dtype, []int{1 << 20, length}}}
				}
				for _, inFiles := range []bool{false, true} {
					limits := usualLimits
					limits.InputsInFiles, limits.OutputInFile = inFiles, inFiles
					got := split.NewPlan(b.task(t), limits)
					limits.MaxJobWork = math.Inf(1)
					want := split.NewPlan(b.task(t), limits)
					if got.UnitsPerJob != want.UnitsPerJob || got.FramesPerPiece != want.FramesPerPiece {
						t.Errorf("%+v is cut as %+v, and by its bytes as %+v", b, got, want)
					}
				}
			}
		}
	}
}

// The jobs are resolved as a worker would, so their work is not the planner's own share of the whole.
func TestHeavyJobsAndBundlesHaveBoundedWork(t *testing.T) {
	for _, name := range []string{"psd", "csd", "coherence", "spectrogram", "stft"} {
		params := map[string]any{"nperseg": 65536, "noverlap": 65535}
		b := batch{Op: name, Input: array{sample.Complex64, []int{2, 10_000_000}}, Params: params}
		plan := split.NewPlan(b.task(t), usualLimits)
		jobs := plan.BundleAt(0, 1000, false)

		b.Input.Shape = jobs[0].Inputs[0].Shape
		work := b.task(t).Work()
		if work > split.JobWork {
			t.Errorf("a job of %s has the work %g, over %d", name, work, split.JobWork)
		}
		if all := work * float64(len(jobs)); len(jobs) < 2 || all > 4*split.JobWork {
			t.Errorf("a bundle of %s has %d jobs, and the work %g", name, len(jobs), all)
		}
	}
}

// BenchmarkWork reports how long a job of JobWork would take, going by a smaller one. Use -cpu 1 for one core.
func BenchmarkWork(b *testing.B) {
	const samples = 1 << 19
	signal := noise(samples)
	for _, c := range []struct {
		name string
		job  schema.Job
	}{
		{"8", schema.Job{Op: schema.FFT, Input: *noise(samples/8, 8)}},
		{"1024", schema.Job{Op: schema.FFT, Input: *noise(samples/1024, 1024)}},
		{"16", schema.Job{Op: schema.PSD, Input: *signal, Params: schema.Params{NPerSeg: 16}}},
		{"prime", schema.Job{Op: schema.PSD, Input: *signal, Params: schema.Params{NPerSeg: 10007}}},
		{"overlapped", schema.Job{Op: schema.PSD, Input: *noise(65600), Params: schema.Params{NPerSeg: 65536, NOverlap: new(65535)}}},
		{"1024", schema.Job{Op: schema.CSD, Input: *noise(2, samples/2), Params: schema.Params{NPerSeg: 1024}}},
		{"mel", schema.Job{Op: schema.Spectrogram, Input: *signal, Params: schema.Params{NPerSeg: 2048, FS: 48000, Bands: "mel,128"}}},
		{"overlapped", schema.Job{Op: schema.ISTFT, Input: *noise(1024, 513), Params: schema.Params{NPerSeg: 1024, NOverlap: new(1000)}}},
		{"4096", schema.Job{Op: schema.Hilbert, Input: *noise(samples/4096, 4096)}},
		{"1000", schema.Job{Op: schema.Convolve, Input: *signal, Params: schema.Params{Kernel: noise(1000)}}},
		{"8001", schema.Job{Op: schema.Resample, Input: *noise(samples / 16), Params: schema.Params{Up: 2, WindowValues: noise(8001)}}},
		{"256", schema.Job{Op: schema.Matmul, Input: *noise(1024, 256), Params: schema.Params{Matrix: noise(256, 256)}}},
	} {
		b.Run(string(c.job.Op)+"/"+c.name, func(b *testing.B) {
			sizes, err := c.job.Sizes()
			if err != nil {
				b.Fatal(err)
			}
			d := cpu.New()
			defer d.Close()
			e := engine.New(d, d, engine.Options{})
			for b.Loop() {
				if _, err := e.Run(b.Context(), &c.job, nil); err != nil {
					b.Fatal(err)
				}
			}
			work := float64(b.N*sizes.Arrays) * op.TaskOf(sizes).Work()
			b.ReportMetric(b.Elapsed().Seconds()*split.JobWork/work, "s/job")
		})
	}
}

func noise(shape ...int) *schema.Array {
	data := make([]byte, sample.Product(sample.Float32.Size(), shape...))
	values := device.View[float32](data)
	for i := range values {
		values[i] = rand.Float32() - 0.5
	}
	return &schema.Array{DType: schema.Float32, Shape: shape, Data: data}
}
