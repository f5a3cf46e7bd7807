//go:build cuda

package gpu

import (
	"errors"
	"fmt"
	"time"

	"gorgonia.org/cu"

	"github.com/fftq/fftq/internal/device"
)

func (g *card) Run(launch *device.Launch) (time.Duration, error) {
	l := <-g.idle
	defer func() { g.idle <- l }()
	var took time.Duration
	err := g.inContext(func() (err error) {
		took, err = g.runOrFreeMemory(l, launch)
		return err
	})
	return took, err
}

// runOrFreeMemory frees all that the device holds if the launch runs out of memory.
func (g *card) runOrFreeMemory(l *lane, launch *device.Launch) (time.Duration, error) {
	g.memory.RLock()
	took, err := g.attempt(l, launch)
	g.memory.RUnlock()
	if !errors.Is(err, device.ErrOutOfMemory) {
		return took, err
	}

	g.memory.Lock()
	defer g.memory.Unlock()
	g.releaseAll()
	if launch.Rows() > 1 {
		return 0, err // the engine will try fewer rows
	}
	// One row cannot shrink. Try it again with the memory that the other lanes held, before it goes to the CPU.
	took, err = g.attempt(l, launch)
	if errors.Is(err, device.ErrOutOfMemory) {
		g.releaseAll()
	}
	return took, err
}

func (g *card) attempt(l *lane, launch *device.Launch) (time.Duration, error) {
	took, err := g.run(l, launch)
	if err != nil {
		return 0, explain(err)
	}
	if l.in.bytes+l.out.bytes > 4*maxLaunchBytes {
		g.release(l) // one huge array must not hold gigabytes for good
		g.trimConstants()
	}
	return took, nil
}

func (g *card) run(l *lane, launch *device.Launch) (time.Duration, error) {
	lay := layOut(launch, &g.pinned)
	if err := l.reserve(&g.quota, lay); err != nil {
		return 0, err
	}
	// A small launch with nothing to overlap is done sooner if no stream waits for another.
	const smallBytes = 256 << 10
	isSmall := lay.inBytes+lay.outBytes-lay.measurements.bytes <= smallBytes
	isAlone := len(g.idle) == laneCount-1
	l.stream = l.ownStream
	if isSmall && isAlone {
		l.stream = g.compute
	}

	if err := l.upload(launch, lay); err != nil {
		return 0, err
	}
	if err := g.queue(l, launch, lay); err != nil {
		return 0, err
	}
	if err := l.download(launch, lay); err != nil {
		return 0, err
	}
	ms, err := l.started.Elapsed(l.ended)
	return time.Duration(ms * float64(time.Millisecond)), err
}

// queue puts the launch's steps on the compute stream, between the lane's two
// timing events. All planning and allocating comes before the first event.
func (g *card) queue(l *lane, launch *device.Launch, lay *layout) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.destroyRetired()
	calls, err := g.compile(l, launch, lay)
	if err != nil {
		return err
	}
	twoStreams := l.stream != g.compute
	if twoStreams {
		if err := errors.Join(l.uploaded.Record(l.stream), g.compute.Wait(l.uploaded, 0)); err != nil {
			return err
		}
	}
	if err := l.started.Record(g.compute); err != nil {
		return err
	}
	for _, call := range calls {
		if err := call(); err != nil {
			return err
		}
	}
	if err := l.ended.Record(g.compute); err != nil {
		return err
	}
	if twoStreams {
		return l.stream.Wait(l.ended, 0)
	}
	return nil
}

// explain waits for whatever a failed launch left queued, and says what kind of failure it was.
func explain(err error) error {
	// After a fault every call fails with it, so this one reports it too.
	lost := cu.Synchronize()
	switch {
	case errors.Is(lost, cu.LaunchTimeout):
		return fmt.Errorf("%w: %w", device.ErrFault, device.ErrWatchdog)
	case lost != nil:
		return fmt.Errorf("%w: CUDA reports %w", device.ErrFault, lost)
	case errors.Is(err, cu.OutOfMemory), nearlyFull():
		return errors.Join(device.ErrOutOfMemory, err)
	}
	return err
}

// nearlyFull reports whether so little memory is free that any failure may be due to that. cuFFT does not always say so.
func nearlyFull() bool {
	free, _, err := cu.MemInfo()
	return err == nil && free < 32<<20
}

// release frees the device memory of the lane, and the scratch area.
func (g *card) release(l *lane) {
	l.in.free()
	l.out.free()
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = g.compute.Synchronize() // a fault shows in the next call too
	g.scratch.free()
}

// trimConstants drops a constant that is over the cache's bound by itself.
func (g *card) trimConstants() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.constants.Trim(g.constantBytes)
	g.destroyRetired()
}

// releaseAll frees what every lane holds on the device, the plans and the constants. No launch may be under way.
func (g *card) releaseAll() {
	for _, l := range g.lanes {
		g.release(l)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.plans.Clear()
	g.constants.Clear()
	g.destroyRetired()
}

func (g *card) destroyRetired() {
	if len(g.retired) == 0 {
		return
	}
	_ = g.compute.Synchronize() // a fault shows in the next call too
	for _, free := range g.retired {
		free()
	}
	g.retired = nil
}
