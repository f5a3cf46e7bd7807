package engine_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

// paced takes a millisecond for each point of a launch's row. Its tests run on synctest's clock.
type paced struct {
	device.Device
	info    device.Info
	running atomic.Int64
}

// newPaced returns a device whose launches have one row.
func newPaced(lanes int) *paced {
	return &paced{Device: cpu.New(), info: device.Info{Engine: "cpu", Lanes: lanes, LaunchBytes: 1}}
}

func (d *paced) Info() device.Info { return d.info }

func (d *paced) Run(l *device.Launch) (time.Duration, error) {
	d.running.Add(1)
	defer d.running.Add(-1)
	took := time.Duration(l.Program.Buffers[0].Shape.Points()) * time.Millisecond
	<-time.After(took)
	_, err := d.Device.Run(l)
	return took, err
}

// full is a GPU on which nothing fits.
type full struct{ device.Device }

func (full) Run(*device.Launch) (time.Duration, error) { return 0, device.ErrOutOfMemory }

func uncheckedJob(arrays, length int) *schema.Job {
	job := noiseJob(arrays, length)
	job.Verify = schema.VerifyOff
	return job
}

// keepBusy runs so many jobs at a time on a new account, until the test ends.
func keepBusy(t *testing.T, e *engine.Engine, weight float64, jobs int, job *schema.Job) *engine.Account {
	account := engine.NewAccount()
	account.SetWeight(weight)
	ctx := engine.WithAccount(t.Context(), account)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for range jobs {
		running.Go(func() {
			for ctx.Err() == nil {
				if _, err := e.Run(ctx, job, nil); err != nil && ctx.Err() == nil {
					t.Error(err)
					return
				}
			}
		})
	}
	return account
}

// timeOf returns how long a job takes on a new account.
func timeOf(t *testing.T, e *engine.Engine, job *schema.Job) time.Duration {
	t.Helper()
	start := time.Now()
	if _, err := e.Run(engine.WithAccount(t.Context(), engine.NewAccount()), job, nil); err != nil {
		t.Fatal(err)
	}
	return time.Since(start)
}

func checkRatio(t *testing.T, what string, a, b time.Duration, want float64) {
	t.Helper()
	if got := float64(a) / float64(b); !(math.Abs(got/want-1) < 0.1) {
		t.Errorf("%s is %v / %v = %.2f, want %v", what, a, b, got, want)
	}
}

func TestAccountsShareByWeightAndNotByJobs(t *testing.T) {
	for name, newEngine := range map[string]func(d device.Device) *engine.Engine{
		"CPU":      func(d device.Device) *engine.Engine { return engine.New(d, d, engine.Options{}) },
		"fallback": func(d device.Device) *engine.Engine { return engine.New(full{cpu.New()}, d, engine.Options{}) },
	} {
		synctest.Test(t, func(t *testing.T) {
			e := newEngine(newPaced(4))
			many := keepBusy(t, e, 1, 8, uncheckedJob(100, 31))
			few := keepBusy(t, e, 1, 2, uncheckedJob(100, 7))
			high := keepBusy(t, e, 4, 2, uncheckedJob(100, 17))
			<-time.After(10 * time.Second)
			checkRatio(t, name+": many / few", many.Used(), few.Used(), 1)
			checkRatio(t, name+": high / few", high.Used(), few.Used(), 4)
		})
	}
}

func TestALateAccountHasNoCredit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newPaced(2)
		e := engine.New(d, d, engine.Options{})
		early := keepBusy(t, e, 1, 2, uncheckedJob(100, 13))
		<-time.After(5 * time.Second)
		before := early.Used()
		late := keepBusy(t, e, 1, 2, uncheckedJob(100, 11))
		<-time.After(time.Second)
		checkRatio(t, "early / late", early.Used()-before, late.Used(), 1)
	})
}

func TestASmallJobWaitsForOneLaunch(t *testing.T) {
	for _, duty := range []float64{1, 0.3} {
		synctest.Test(t, func(t *testing.T) {
			d := newPaced(2)
			e := engine.New(d, d, engine.Options{Duty: duty})
			if took := timeOf(t, e, uncheckedJob(4, 20)); took != 40*time.Millisecond {
				t.Errorf("at a duty of %v, a job of 40 ms took %v on an idle device", duty, took)
			}
			keepBusy(t, e, 4, 16, uncheckedJob(1000, 50))
			<-time.After(3 * time.Second)
			limit := time.Duration(float64(100*time.Millisecond) / duty)
			if took := timeOf(t, e, uncheckedJob(1, 2)); took > limit {
				t.Errorf("at a duty of %v, a job of 2 ms took %v behind launches of 50 ms", duty, took)
			}
		})
	}
}

func TestDutyCapsTheTimeForWhichAnyLaneIsBusy(t *testing.T) {
	for _, duty := range []float64{0.05, 0.3, 0.9} {
		synctest.Test(t, func(t *testing.T) {
			const span = 30 * time.Second
			d, meter := newPaced(4), new(engine.Meter)
			e := engine.New(d, d, engine.Options{Duty: duty, Meter: meter})
			keepBusy(t, e, 1, 2, uncheckedJob(100, 23))
			keepBusy(t, e, 1, 1, uncheckedJob(100, 11))
			var busy time.Duration
			for range span / time.Millisecond {
				<-time.After(time.Millisecond)
				synctest.Wait()
				if d.running.Load() > 0 {
					busy += time.Millisecond
				}
			}
			reading := meter.Read()
			checkRatio(t, "the duty", busy, span, duty)
			checkRatio(t, "measured / true busy time", reading.Busy, busy, 1)
			if reading.LongestLaunch != 23*time.Millisecond {
				t.Errorf("the longest launch is %v", reading.LongestLaunch)
			}
		})
	}
}

func TestAJobStopsBetweenLaunches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newPaced(3)
		ctx, cancel := context.WithTimeout(t.Context(), 125*time.Millisecond)
		defer cancel()
		start := time.Now()
		_, err := engine.New(d, d, engine.Options{}).Run(ctx, uncheckedJob(1000, 50), nil)
		if took := time.Since(start); !errors.Is(err, context.DeadlineExceeded) || took != 150*time.Millisecond || d.running.Load() != 0 {
			t.Errorf("got %v after %v, with %d launches under way", err, took, d.running.Load())
		}
	})
}

func TestAJobLeavesACoalescedLaunchThatWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newPaced(1)
		d.info = device.Info{Engine: "cuda", Lanes: 1, LaunchBytes: 1 << 20}
		e := engine.New(d, cpu.New(), engine.Options{})
		small := noiseJob(1, 4)
		mustRun(t, e, small, "cuda") // only a shape whose speed is known is coalesced

		var others sync.WaitGroup
		defer others.Wait()
		others.Go(func() { mustRun(t, e, noiseJob(1, 1000), "cuda") })
		synctest.Wait()
		others.Go(func() {
			<-time.After(time.Millisecond)
			mustRun(t, e, small, "cuda")
		})
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		start := time.Now()
		if _, err := e.Run(ctx, small, nil); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != 10*time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
