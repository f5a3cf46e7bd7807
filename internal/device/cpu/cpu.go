// Package cpu is the device that every machine has. A launch runs on one core,
// and takes each row through all steps while it is in that core's cache. The
// engine keeps every core busy by overlapping launches. Rows are added in their
// order, so the same launch always gives the same bytes.
package cpu

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/kernels"
	"github.com/fftq/fftq/internal/device/simd"
	"github.com/fftq/fftq/internal/sample"
)

const (
	planCacheBytes = 64 << 20
	// launchBytes is small enough for a launch's rows to be still in the cache when the engine checks them.
	launchBytes = 512 << 10
)

// Options are a device's limits. A zero field sets none.
type Options struct {
	Lanes     int // by default, and at most, one for each core
	PlanBytes int // the most that TrimPlans keeps
}

// Device implements device.Device.
type Device struct {
	level     simd.Level
	lanes     int
	planBytes int
	plans     *cache.Cache[planKey, any]
	memory    workspaces
}

// New returns a CPU device, with the vector kernels that package simd chooses.
func New() *Device { return NewWithin(Options{}) }

// NewWithin is New for a device with limits.
func NewWithin(o Options) *Device {
	planBytes := cmp.Or(o.PlanBytes, math.MaxInt)
	return &Device{
		level:     simd.Chosen(),
		lanes:     cmp.Or(o.Lanes, math.MaxInt),
		planBytes: planBytes,
		plans:     cache.New[planKey, any](min(planBytes, planCacheBytes), nil),
	}
}

// Info implements device.Device.
func (d *Device) Info() device.Info {
	cores := min(d.lanes, runtime.GOMAXPROCS(0))
	name := fmt.Sprintf("%d-core CPU (%s)", cores, d.level)
	return device.Info{Engine: "cpu", Name: name, Lanes: cores, LaunchBytes: launchBytes}
}

// TrimPlans drops the newest plan if it is larger than Options.PlanBytes. Until then it stays, for its job's next launch.
func (d *Device) TrimPlans() { d.plans.Trim(d.planBytes) }

// ClearPlans drops every plan.
func (d *Device) ClearPlans() { d.plans.Clear() }

// Close implements device.Device.
func (d *Device) Close() error {
	d.ClearPlans()
	return nil
}

// Run implements device.Device.
func (d *Device) Run(l *device.Launch) (time.Duration, error) {
	if l.Program.Precision == sample.Single {
		return run[float32](d, l)
	}
	return run[float64](d, l)
}

func run[T device.Float](d *Device, l *device.Launch) (time.Duration, error) {
	w := &workspace[T]{launch: l, program: l.Program, kernels: kernels.For[T](d.level), doubles: kernels.For[float64](d.level)}
	steps, err := w.prepare(d)
	if err != nil {
		return 0, err
	}
	memory := d.memory.get(w.bytes())
	defer d.memory.put(memory)
	w.place(*memory)

	start := time.Now()
	clear(l.Overflowed)
	for row := range l.Rows() {
		for _, step := range steps {
			step(row)
		}
	}
	if l.Program.Hashed {
		w.hashOutputs()
	}
	return time.Since(start), nil
}

func (w *workspace[T]) hashOutputs() {
	l := w.launch
	for i, output := range l.Outputs {
		size := l.Program.Writer(i).Extent(l.Program, l.Frames).Bytes()
		for array := range l.Arrays {
			l.Hashes[i][array] = w.kernels.OutputHash(output[array*size:][:size])
		}
	}
}
