// Package schedule cuts a task into launches that stay under a time budget, and
// runs them on a device's lanes. It sizes launches by the speed that it has measured,
// gives accounts their turns, and holds the device to its duty.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fftq/fftq/internal/device"
)

// Options are a launcher's settings.
type Options struct {
	Budget, Watchdog time.Duration // as in engine.Options
	Now              func() time.Time
	// Fallback takes the rows that are too slow or too large for the device. It is nil for the CPU.
	Fallback *Launcher

	Duty  float64 // as in engine.Options
	Meter *Meter  // may be nil
	// SpareMemory is the bytes of host memory for the launches that a task runs beside its first. It is nil if there is no limit.
	SpareMemory *semaphore.Weighted
}

// Launcher runs tasks on one device, any number at a time.
type Launcher struct {
	device      device.Device
	info        device.Info
	lanes       *lanes
	meter       *Meter
	spareMemory *semaphore.Weighted
	sizer       *sizer
	calibration *calibration
	coalescer   coalescer
	fallback    *Launcher
}

// NewLauncher returns the launcher of a device.
func NewLauncher(d device.Device, o Options) *Launcher {
	l := &Launcher{device: d, info: d.Info(), fallback: o.Fallback, meter: cmp.Or(o.Meter, new(Meter)), spareMemory: o.SpareMemory}
	l.meter.setDuty(o.Duty)
	l.sizer = newSizer(l.info, o)
	if l.sizer.watchdog > 0 {
		l.info.Lanes = 1 // Windows times queued launches as one
	}
	l.lanes = newLanes(l.info.Lanes, l.meter)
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

// Run computes the task's rows from first up to end, in the turns of the context's account.
// If ctx ends, it starts no more launches. It returns only once all of its launches have ended.
func (l *Launcher) Run(ctx context.Context, t *Task, first, end int, counters *Counters) error {
	standing := l.lanes.standingOf(ctx)
	if maxRows := l.coalescableRows(t, end-first); maxRows > 0 && ctx.Err() == nil {
		launch := t.launch(first, end)
		took, err := l.runCoalesced(ctx, t, member{launch, standing}, maxRows)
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
	scratch := newScratch(l.spareMemory, t.LaunchMemory)
	var launches sync.WaitGroup
	for first < end {
		borrowed, err := scratch.take(ctx)
		if err != nil {
			failure.note(err)
			break
		}
		turn, rows, err := l.reserveLane(ctx, t, standing)
		if err != nil {
			scratch.give(borrowed)
			failure.note(err)
			break
		}
		if rows == 0 {
			scratch.give(borrowed)
			launches.Wait() // one of them may have the job's own memory
			counters.setDevice(l.fallback.info)
			failure.note(l.fallback.Run(ctx, t, first, end, counters))
			break
		}
		from, to := first, min(first+t.fit(first, rows), end)
		launch := func() {
			defer scratch.give(borrowed)
			l.launch(ctx, t, turn, from, to, counters, failure)
		}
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

// Work does work on the host that is no launch. It takes no lane, but it counts towards the duty, and waits for a rest to end.
func (l *Launcher) Work(ctx context.Context, work func()) error {
	if rest := l.meter.rest(); rest > 0 {
		select {
		case <-time.After(rest):
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	l.meter.begin()
	defer l.meter.end()
	work()
	return nil
}

// reserveLane waits for a lane and returns how many rows may go into it. If that
// is none, or if there is an error, the lane is free again.
func (l *Launcher) reserveLane(ctx context.Context, t *Task, s *standing) (turn *turn, rows int, err error) {
	turn = l.lanes.acquire(ctx, s, nil)
	if turn == nil {
		return nil, 0, ctx.Err()
	}
	rows, err = l.nextRows(ctx, t)
	if rows == 0 || err != nil {
		l.lanes.release(turn)
	}
	return turn, rows, err
}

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
func (l *Launcher) launch(ctx context.Context, t *Task, turn *turn, first, end int, counters *Counters, failure *firstError) {
	launch := t.launch(first, end)
	took, err := l.device.Run(launch)
	switch {
	case err == nil:
		l.sizer.measured(t.shapeKey, end-first, took)
		l.meter.launched(took)
		if l.fallback == nil { // the checks keep a CPU busy too
			l.meter.begin()
			defer l.meter.end()
		}
		l.lanes.release(turn)
		counters.addLaunch(took)
		t.Done(first, launch)
	case errors.Is(err, device.ErrOutOfMemory) && l.fallback != nil:
		l.sizer.outOfMemory(t.shapeKey, end-first)
		l.lanes.release(turn)
		failure.note(l.Run(ctx, t, first, end, counters))
	default:
		failure.note(err)
		l.lanes.release(turn)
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
