package engine_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// simulated computes on the CPU, but reports the time of a model: a fixed cost,
// and N log N for each transform. Its clock moves by that time alone.
type simulated struct {
	device.Device
	info  device.Info
	fixed time.Duration
	// before, if set, sees each launch of a job first, and may fail it.
	before func(l launch) error

	mu       sync.Mutex
	pace     float64 // nanoseconds for each unit of N log₂ N
	clock    time.Time
	launches []launch
	longest  time.Duration // the engine's own probes count too
}

type launch struct {
	index, rows int
	took        time.Duration
}

// desktop returns a device with a watchdog, on which one checked array of the given length takes perArray.
func desktop(length int, perArray time.Duration) *simulated {
	return &simulated{
		Device: cpu.New(),
		info:   device.Info{Engine: "cuda", Name: "simulated", Lanes: 4, LaunchBytes: 1 << 30, Watchdog: true},
		fixed:  200 * time.Microsecond,
		pace:   float64(perArray) / (2 * nLogN(length)),
		clock:  time.Unix(1e9, 0),
	}
}

func nLogN(points int) float64 { return float64(points) * math.Log2(float64(points)) }

func (d *simulated) Info() device.Info { return d.info }

func (d *simulated) Run(l *device.Launch) (time.Duration, error) {
	var work float64
	for _, step := range l.Program.Steps {
		if t, ok := step.(device.Transform); ok {
			work += float64(l.Rows()) * nLogN(l.Program.Buffers[t.Src].Shape.Points())
		}
	}
	isProbe := len(l.Inputs[0].Data) == 1
	d.mu.Lock()
	this := launch{len(d.launches), l.Rows(), d.fixed + time.Duration(work*d.pace)}
	d.clock, d.longest = d.clock.Add(this.took), max(d.longest, this.took)
	if !isProbe {
		d.launches = append(d.launches, this)
	}
	d.mu.Unlock()
	if d.before != nil && !isProbe {
		if err := d.before(this); err != nil {
			return 0, err
		}
	}
	_, err := d.Device.Run(l)
	return this.took, err
}

func (d *simulated) now() time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.clock
}

func (d *simulated) idle(span time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.clock = d.clock.Add(span)
}

func (d *simulated) slowDown(factor float64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pace *= factor
}

// sizes returns the rows of each launch since it was last called.
func (d *simulated) sizes() []int {
	d.mu.Lock()
	defer d.mu.Unlock()
	var rows []int
	for _, l := range d.launches {
		rows = append(rows, l.rows)
	}
	d.launches = nil
	return rows
}

func (d *simulated) engine(o engine.Options) *engine.Engine {
	o.Now = d.now
	return engine.New(d, cpu.New(), o)
}

func noiseJob(arrays, length int) *schema.Job {
	r := rand.New(rand.NewPCG(uint64(arrays), uint64(length)))
	samples := make([]float32, 2*arrays*length)
	for i := range samples {
		samples[i] = r.Float32() - 0.5
	}
	return &schema.Job{Input: schema.Array{DType: schema.Complex64, Shape: []int{arrays, length}, Data: device.Bytes(samples)}}
}

// mustRun expects the job to run on the named engine, and to give what it gives on a plain CPU.
func mustRun(t *testing.T, e *engine.Engine, job *schema.Job, on string) schema.Run {
	t.Helper()
	got, err := e.Run(t.Context(), job, nil)
	if err != nil {
		t.Fatal(err)
	}
	host := cpu.New()
	want, err := engine.New(host, host, engine.Options{}).Run(t.Context(), job, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got.Status != schema.OK || !slices.Equal(got.Output.Data, want.Output.Data) {
		t.Fatalf("status is %q, or the output is not the CPU's", got.Status)
	}
	if got.Run.Engine != on {
		t.Fatalf("run.engine is %q, want %q", got.Run.Engine, on)
	}
	return got.Run
}
