//go:build cuda

package gpu

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

// timed records how long each launch took by the GPU's clock.
type timed struct {
	device.Device
	mu   sync.Mutex
	took []time.Duration
}

func (d *timed) Run(l *device.Launch) (time.Duration, error) {
	took, err := d.Device.Run(l)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.took = append(d.took, took)
	return took, err
}

func noise(arrays, points int) *schema.Job {
	random := rand.New(rand.NewPCG(1, 2))
	parts := make([]float64, 2*arrays*points)
	for i := range parts {
		parts[i] = random.NormFloat64()
	}
	return &schema.Job{Input: schema.Array{DType: schema.Complex128, Shape: []int{arrays, points}, Data: device.Bytes(parts)}}
}

func onGPU(t testing.TB, e *engine.Engine, job *schema.Job) []float64 {
	t.Helper()
	result, err := e.Run(t.Context(), job, nil)
	if err != nil {
		t.Fatal(err)
	}
	if result.Status != schema.OK || result.Run.Engine != "cuda" {
		t.Fatalf("a job of shape %v has the status %s on %s", job.Input.Shape, result.Status, result.Run.Engine)
	}
	return device.View[float64](result.Output.Data)
}

// BenchmarkLaunchBudget runs 512 MiB of a prime length under a budget of 0.5 ms,
// from an engine that has measured nothing yet.
func BenchmarkLaunchBudget(b *testing.B) {
	const points, budget = 10007, 500 * time.Microsecond
	g := openCard(b)
	job := noise(512<<20/16/points, points)
	want := onGPU(b, engine.New(g, cpu.New(), engine.Options{}), job)
	d := &timed{Device: g}
	var worst float64
	for b.Loop() {
		for i, v := range onGPU(b, engine.New(d, cpu.New(), engine.Options{Budget: budget}), job) {
			worst = max(worst, math.Abs(v-want[i]))
		}
	}
	if !(worst < 1e-11) { // the outputs are of size 100
		b.Fatalf("the budget changed an output by %g", worst)
	}
	slices.Sort(d.took)
	within, _ := slices.BinarySearch(d.took, budget+1)
	share := 100 * float64(within) / float64(len(d.took))
	if share < 95 {
		b.Errorf("only %.1f %% of the launches kept the budget", share)
	}
	b.ReportMetric(share, "%within")
	b.ReportMetric(float64(len(d.took))/float64(b.N), "launches/op")
	b.ReportMetric(d.took[len(d.took)/2].Seconds()*1e3, "median-ms")
	b.ReportMetric(d.took[len(d.took)-1].Seconds()*1e3, "longest-ms")
	b.ReportMetric(worst, "difference")
}

// BenchmarkSmallJob is what the engine adds to a job's round trip, alone and among 32 others.
func BenchmarkSmallJob(b *testing.B) {
	e := engine.New(openCard(b), cpu.New(), engine.Options{})
	samples := slices.Repeat([]float32{1, 2, 3, 4}, 23*128)
	job := &schema.Job{Input: schema.Array{DType: schema.Complex64, Shape: []int{23, 256}, Data: device.Bytes(samples)}}
	b.Run("alone", func(b *testing.B) {
		for b.Loop() {
			onGPU(b, e, job)
		}
	})
	b.Run("together", func(b *testing.B) {
		b.SetParallelism(max(1, 32/runtime.GOMAXPROCS(0)))
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				onGPU(b, e, job)
			}
		})
	})
}
