// Package cpu is the device that every machine has. A launch runs on one core,
// and takes each row through all steps while it is in that core's cache. The
// engine keeps every core busy by overlapping launches. Rows are added in their
// order, so the same launch always gives the same bytes.
package cpu

import (
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

const (
	planCacheBytes = 64 << 20
	// launchBytes is small enough for a launch's rows to be still in the cache when the engine checks them.
	launchBytes = 512 << 10
)

// Device implements device.Device.
type Device struct {
	plans  *cache.Cache[planKey, any]
	memory sync.Pool // of *[]float64
}

// New returns a CPU device.
func New() *Device {
	return &Device{
		plans:  cache.New[planKey, any](planCacheBytes, nil),
		memory: sync.Pool{New: func() any { return new([]float64) }},
	}
}

// Info implements device.Device.
func (d *Device) Info() device.Info {
	cores := runtime.GOMAXPROCS(0)
	return device.Info{Engine: "cpu", Name: fmt.Sprintf("%d-core CPU", cores), Lanes: cores, LaunchBytes: launchBytes}
}

// Close implements device.Device.
func (d *Device) Close() error {
	d.plans.Clear()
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
	w := &workspace[T]{launch: l, program: l.Program}
	steps, err := w.prepare(d)
	if err != nil {
		return 0, err
	}
	memory := d.memory.Get().(*[]float64)
	defer d.memory.Put(memory)
	w.place(memory)

	start := time.Now()
	clear(l.Overflowed)
	for row := range l.Rows() {
		for _, step := range steps {
			step(row)
		}
	}
	if l.Program.Hashed {
		hashOutputs(l)
	}
	return time.Since(start), nil
}

func hashOutputs(l *device.Launch) {
	for i, output := range l.Outputs {
		size := l.Program.Writer(i).Extent(l.Program, l.Frames).Bytes()
		for array := range l.Arrays {
			l.Hashes[i][array] = device.OutputHash(output[array*size:][:size])
		}
	}
}
