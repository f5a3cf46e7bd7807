// Package schedule cuts a task into launches that stay under a time budget, and
// runs them on a device's lanes. It sizes launches by the speed that it has measured.
package schedule

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/device"
)

// Options are a launcher's settings.
type Options struct {
	Budget, Watchdog time.Duration // as in engine.Options
	Now              func() time.Time
	// Fallback takes the rows that are too slow or too large for the device. It is nil for the CPU.
	Fallback *Launcher
}

// Launcher runs tasks on one device, any number at a time.
type Launcher struct {
	device      device.Device
	info        device.Info
	lanes       chan struct{} // holds a token for each launch under way
	sizer       *sizer
	calibration *calibration
	coalescer   coalescer
	fallback    *Launcher
}

// NewLauncher returns the launcher of a device.
func NewLauncher(d device.Device, o Options) *Launcher {
	l := &Launcher{device: d, info: d.Info(), fallback: o.Fallback}
	l.sizer = newSizer(l.info, o)
	if l.sizer.watchdog > 0 {
		l.info.Lanes = 1 // Windows times queued launches as one
	}
	l.lanes = make(chan struct{}, l.info.Lanes)
	l.calibration = newCalibration(d, l.sizer.watchdog/2, o.Now)
	return l
}

// Info describes the device as the launcher uses it.
func (l *Launcher) Info() device.Info { return l.info }

// Limits returns the launch budget and the hard limit, which is 0 if there is none.
func (l *Launcher) Limits() (budget, watchdog time.Duration) { return l.sizer.budget, l.sizer.watchdog }

// SummingLaunch returns a fixed number of rows for a task whose outputs are sums. The host never reads
// such rows again, so they need not stay in the cache, and each launch costs a sum of its own.
func (l *Launcher) SummingLaunch(t *Task) int {
	const timesLarger = 4
	return max(1, timesLarger*l.info.LaunchBytes/t.rowBytes)
}

// largestLaunch returns the most rows of the task that the device takes at once, however fast it is.
func (l *Launcher) largestLaunch(t *Task) int { return max(1, l.info.LaunchBytes/t.rowBytes) }

// Run computes the task's rows from first up to end.
func (l *Launcher) Run(ctx context.Context, t *Task, first, end int, counters *Counters) error {
	if maxRows := l.coalescableRows(t, end-first); maxRows > 0 && ctx.Err() == nil {
		launch := t.launch(first, end)
		took, err := l.runCoalesced(t, launch, maxRows)
		if err == nil {
			counters.addLaunch(took)
			t.Done(first, launch)
		}
		if !errors.Is(err, device.ErrOutOfMemory) {
			return err
		}
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failure := &firstError{stop: stop}
	var launches sync.WaitGroup
	for first < end {
		rows, err := l.reserveLane(ctx, t)
		if err != nil {
			failure.note(err)
			break
		}
		if rows == 0 {
			counters.setDevice(l.fallback.info)
			failure.note(l.fallback.Run(ctx, t, first, end, counters))
			break
		}
		from, to := first, min(first+t.fit(first, rows), end)
		launch := func() { l.launch(ctx, t, from, to, counters, failure) }
		if to == end {
			launch() // a job of one launch then needs no goroutine
		} else {
			launches.Go(launch)
		}
		first = to
	}
	launches.Wait()
	return failure.err
}

// reserveLane waits for a lane and returns how many rows may go into it. If that
// is none, or if there is an error, the lane is free again.
func (l *Launcher) reserveLane(ctx context.Context, t *Task) (rows int, err error) {
	select {
	case l.lanes <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	rows, err = l.nextRows(ctx, t)
	if rows == 0 || err != nil {
		l.freeLane()
	}
	return rows, err
}

func (l *Launcher) freeLane() { <-l.lanes }

// nextRows returns the most rows for the task's next launch, or 0 if even one is not safe. The caller holds a lane.
func (l *Launcher) nextRows(ctx context.Context, t *Task) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if t.FixedRows > 0 {
		return t.FixedRows, nil
	}
	rows, measured := l.sizer.next(t.shapeKey, l.largestLaunch(t))
	if measured || l.sizer.watchdog == 0 {
		return rows, nil
	}
	safe, err := l.calibration.isSafe(t.stage.Program.Precision, t.stage.RowWork)
	if !safe {
		return 0, err
	}
	return rows, nil
}

// launch runs the rows in a reserved lane. It frees the lane once the next
// launch can know how this one went, and before the rows are judged.
func (l *Launcher) launch(ctx context.Context, t *Task, first, end int, counters *Counters, failure *firstError) {
	launch := t.launch(first, end)
	took, err := l.device.Run(launch)
	switch {
	case err == nil:
		l.sizer.measured(t.shapeKey, end-first, took)
		l.freeLane()
		counters.addLaunch(took)
		t.Done(first, launch)
	case errors.Is(err, device.ErrOutOfMemory) && l.fallback != nil:
		l.sizer.outOfMemory(t.shapeKey, end-first)
		l.freeLane()
		failure.note(l.Run(ctx, t, first, end, counters))
	default:
		failure.note(err)
		l.freeLane()
	}
}

// firstError is the error that stops a task's launches.
type firstError struct {
	stop context.CancelFunc
	mu   sync.Mutex
	err  error
}

// note keeps the first error, unless a later one shows that the device is lost.
func (f *firstError) note(err error) {
	if err == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil || errors.Is(err, device.ErrFault) && !errors.Is(f.err, device.ErrFault) {
		f.err = err
	}
	f.stop()
}
