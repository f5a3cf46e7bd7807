// Package cpu is the device that every machine has. A launch runs on one core
// and takes each row through all steps while it is in that core's cache; the
// engine keeps every core busy by overlapping launches.
package cpu

import (
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/schema"
)

const (
	planCacheBytes = 64 << 20
	// launchBytes lets the engine's checksum find a launch's rows still in the cache.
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
	if l.Program.Precision == schema.Single {
		return run[float32](d, l)
	}
	return run[float64](d, l)
}

// rowStep does one step on one row.
type rowStep func(row int, sums *device.Sums)

// workspace is the memory of one launch: a single row of each buffer.
type workspace[T device.Float] struct {
	*device.Launch
	buffers [][]T
	scratch []T       // for transforms
	wide    []float64 // for a frame, before it is rounded
	wideLen int
}

func run[T device.Float](d *Device, l *device.Launch) (time.Duration, error) {
	w := &workspace[T]{Launch: l}
	steps, scratch := make([]rowStep, len(l.Program.Steps)), 0
	for i, step := range l.Program.Steps {
		if s, ok := powerSumOf(l.Program, l.Program.Steps[i:]); ok {
			steps = append(steps[:i], w.powerSum(s))
			break
		}
		switch s := step.(type) {
		case device.Load:
			steps[i] = w.load(s)
		case device.Transform:
			p := planFor[T](d, l.Program, s)
			steps[i], scratch = w.transform(s, p), max(scratch, p.ScratchLen())
		case device.Cut:
			steps[i] = w.cut(s)
		case device.Multiply:
			steps[i] = w.multiply(s)
		case device.Product:
			steps[i] = w.product(s)
		case device.Pick:
			steps[i] = w.pick(s)
		case device.Weigh:
			steps[i] = w.weigh(s)
		case device.Reduce:
			steps[i] = w.reduce(s)
		case device.Compare:
			steps[i] = w.compare(s)
		case device.Store:
			steps[i] = w.store(s)
		default:
			return 0, fmt.Errorf("the CPU device has no step %T", step)
		}
	}
	memory := d.memory.Get().(*[]float64)
	defer d.memory.Put(memory)
	w.place(memory, scratch)

	start := time.Now()
	for row := range l.Sums {
		sums := &l.Sums[row]
		*sums = device.Sums{}
		for _, step := range steps {
			step(row, sums)
		}
	}
	if l.Program.Sealed {
		size := len(l.Output) / l.Outputs()
		for i := range l.Outputs() {
			l.Sums[i].Seal = device.Seal(l.Output[i*size:][:size])
		}
	}
	return time.Since(start), nil
}

// place lays the buffers and the scratch out in memory, which it may enlarge.
func (w *workspace[T]) place(memory *[]float64, scratch int) {
	// A gap keeps buffers of power-of-two sizes out of each other's cache sets.
	const gap = 80
	total := scratch
	for _, b := range w.Program.Buffers {
		total += b.Reals() + gap
	}
	if words := w.wideLen + total*w.Program.Precision.Real().Size()/8 + 1; len(*memory) < words {
		*memory = make([]float64, words)
	}
	w.wide = (*memory)[:w.wideLen]
	free := device.View[T](device.Bytes((*memory)[w.wideLen:]))
	w.buffers = make([][]T, len(w.Program.Buffers))
	for i, b := range w.Program.Buffers {
		w.buffers[i], free = free[:b.Reals():b.Reals()], free[b.Reals()+gap:]
	}
	w.scratch = free[:scratch]
}
