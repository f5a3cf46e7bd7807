//go:build cuda

package gpu

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"gorgonia.org/cu"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/device"
)

// Device is an open GPU, for worker.Options. Close frees it.
type Device = device.Handle

// Count returns the number of GPUs. It fails if the driver is too old for this build's cuFFT.
func Count() (int, error) {
	if err := checkDriver(cu.Version(), builtForCUDA); err != nil {
		return 0, err
	}
	return cu.NumDevices()
}

// Open opens a GPU by its CUDA number, from 0.
func Open(ordinal int) (*Device, error) {
	count, err := Count()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= count {
		return nil, fmt.Errorf("there is no GPU %d: this machine has %d, numbered from 0", ordinal, count)
	}
	g, err := open(ordinal)
	if errors.Is(err, cu.OutOfMemory) {
		err = fmt.Errorf("%w, which other programs hold (nvidia-smi lists them)", device.ErrOutOfMemory)
	}
	if err != nil {
		return nil, fmt.Errorf("opening GPU %d: %w", ordinal, err)
	}
	return device.Wrap(g), nil
}

const (
	laneCount          = 4
	maxLaunchBytes     = 32 << 20
	planCacheBytes     = 256 << 20
	constantCacheBytes = 256 << 20
)

// card implements device.Device. Each lane copies on a stream of its own, so
// copies overlap each other and the computing. All lanes compute on one stream,
// which is enough because computing is thirty times faster than copying. Each
// launch can then be timed by itself, and one scratch area and one set of plans serve every lane.
type card struct {
	device  cu.Device
	context cu.CUContext
	info    device.Info
	kernels kernels
	lanes   []*lane
	idle    chan *lane
	pinned  pinnedPool
	quota   quota

	planBytes, constantBytes int // the bounds of the caches

	// Each launch under way holds this lock for reading. Freeing other lanes' memory takes it for writing.
	memory sync.RWMutex

	mu        sync.Mutex // held while a launch is queued on compute; guards what follows
	compute   cu.Stream
	scratch   deviceMemory
	plans     *cache.Cache[planKey, plan]
	constants *cache.Cache[*device.Constant, deviceMemory]
	retired   []func() // each frees something that a cache has dropped, but that a queued call may still use
}

func open(ordinal int) (*card, error) {
	g := &card{idle: make(chan *lane, laneCount)}
	g.pinned.maxBuffers = maxPinnedBuffers
	g.boundCaches(planCacheBytes, constantCacheBytes)
	var err error
	g.device, err = cu.GetDevice(ordinal)
	if err != nil {
		return nil, err
	}
	g.context, err = g.device.RetainPrimaryCtx()
	if err != nil {
		return nil, err
	}
	if err := g.inContext(g.setUp); err != nil {
		return nil, errors.Join(err, g.device.ReleasePrimaryCtx())
	}
	return g, nil
}

func (g *card) setUp() error {
	name, nameErr := g.device.Name()
	watchdog, watchdogErr := g.device.Attribute(cu.KernelExecTimeout)
	free, _, err := cu.MemInfo()
	if err := errors.Join(nameErr, watchdogErr, err); err != nil {
		return err
	}
	g.info = device.Info{
		Engine:   "cuda",
		Name:     name,
		Lanes:    laneCount,
		Watchdog: watchdog != 0,
		// Buffers and cuFFT's work area take up to 16 times a launch's input and output.
		LaunchBytes: min(maxLaunchBytes, int(free)/32),
	}
	g.kernels, err = loadKernels()
	if err != nil {
		return err
	}
	g.compute, err = cu.MakeStream(cu.NonBlocking)
	if err != nil {
		return err
	}
	for range laneCount {
		l, err := newLane(g.info.Watchdog)
		if err != nil {
			return err
		}
		g.lanes = append(g.lanes, l)
		g.idle <- l
	}
	return nil
}

// inContext calls f with the GPU's context current, which is a property of the thread.
func (g *card) inContext(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cu.SetCurrentContext(g.context); err != nil {
		return fmt.Errorf("%w: %w", device.ErrFault, err)
	}
	return f()
}

func (g *card) Info() device.Info { return g.info }

func (g *card) Close() error {
	err := g.inContext(func() error {
		var errs []error
		for range laneCount {
			errs = append(errs, (<-g.idle).close())
		}
		g.plans.Clear()
		g.constants.Clear()
		g.destroyRetired()
		g.scratch.free()
		g.pinned.free()
		errs = append(errs, g.compute.Destroy(), g.kernels.module.Unload())
		return errors.Join(errs...)
	})
	return errors.Join(err, g.device.ReleasePrimaryCtx())
}
