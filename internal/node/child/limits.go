package child

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/dustin/go-humanize"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/hostmem"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/worker"
)

// Limits cap what a machine's workers use. A zero field takes its default.
type Limits struct {
	Duty           float64
	Threads        int   // for all workers together
	MemoryBytes    int64 // likewise
	GPUMemoryBytes int64 // for each GPU
}

// The least values of the limits.
const (
	MinDuty           = 0.01
	MinMemoryBytes    = engine.MinMemoryBytes
	MinGPUMemoryBytes = 64 << 20
)

// LimitThreads caps the cores that this process runs on. 0 leaves them as they are.
func LimitThreads(threads int) {
	if threads > 0 && threads < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(threads)
	}
}

// applyLimits holds this process, its device and its worker to their part of the machine's limits.
func (c Config) applyLimits(o *worker.Options) error {
	workers := max(1, c.Workers)
	o.Duty = c.Limits.Duty
	o.MemoryBytes = cmp.Or(c.Limits.MemoryBytes, hostmem.DefaultLimit()) / int64(workers)
	if c.Limits.Threads > 0 {
		o.Threads = max(1, c.Limits.Threads/workers)
		LimitThreads(o.Threads)
	}

	heapBytes := o.MemoryBytes
	if o.Device != nil {
		gpu := device.Unwrap(o.Device)
		if limited, ok := gpu.(device.Limited); ok && c.Limits.GPUMemoryBytes > 0 {
			limited.LimitMemory(int(c.Limits.GPUMemoryBytes))
		}
		heapBytes -= int64(device.HostBytes(gpu, int(o.MemoryBytes)))
		if c.Limits.MemoryBytes > 0 && heapBytes < MinMemoryBytes {
			return fmt.Errorf("--memory leaves %s for each GPU's worker, which is too little; give 1.25GiB or more for each GPU, or --engine cpu",
				humanize.IBytes(uint64(o.MemoryBytes)))
		}
		heapBytes = max(heapBytes, min(o.MemoryBytes, MinMemoryBytes))
	}
	limitHeap(heapBytes)
	return nil
}

// limitHeap sets Go's memory limit for a process that is to stay under so many bytes, unless GOMEMLIMIT is lower.
func limitHeap(bytes int64) {
	const programBytes = 32 << 20 // the runtime does not count the program's code
	overshoot := min(bytes/16, 512<<20)
	limit := max(bytes-programBytes-overshoot, bytes/2) + ballastBytes
	debug.SetMemoryLimit(min(limit, debug.SetMemoryLimit(-1)))
}
