package worker_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// hookedDevice is the CPU device with one lane, and a hook after each launch.
type hookedDevice struct {
	device.Device
	after func(*device.Launch) error
}

func newHookedDevice(after func(*device.Launch) error) *worker.Device {
	return device.Wrap(&hookedDevice{cpu.New(), after})
}

func (f *hookedDevice) Info() device.Info {
	info := f.Device.Info()
	info.Engine = "cuda"
	info.Lanes = 1
	return info
}

func (f *hookedDevice) Run(l *device.Launch) (time.Duration, error) {
	took, err := f.Device.Run(l)
	return took, errors.Join(err, f.after(l))
}

// testLength is a length that the self-test does not use, so a hook can tell a test's launches by it.
const testLength = 13

func hasTestLength(l *device.Launch) bool { return l.Inputs[0].Shape.Points() == testLength }

// gate holds up the launches of testLength points until it is opened.
type gate struct {
	entered chan struct{}
	open    func()
}

func (s *fixture) startGatedWorker(o worker.Options) (g gate, stop func()) {
	opened := make(chan struct{})
	g = gate{make(chan struct{}, 256), sync.OnceFunc(func() { close(opened) })}
	o.Device = newHookedDevice(func(l *device.Launch) error {
		if hasTestLength(l) {
			g.entered <- struct{}{}
			<-opened
		}
		return nil
	})
	stop = s.startWorker(o)
	s.t.Cleanup(g.open)
	return g, stop
}

func TestJobHeldBeyondAckWaitRunsOnce(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	acks := make(chan *nats.Msg, 256)
	_, err := s.JS.Conn().ChanSubscribe("$JS.ACK.>", acks)
	natstest.Must(t, err)
	g, stop := s.startGatedWorker(worker.Options{AckWait: 1500 * time.Millisecond})
	s.send("tag", encode(zeros(testLength)))
	natstest.Receive(t, g.entered)

	// Progress is reported four times in an AckWait, so these span three.
	for range 12 {
		if m := natstest.Receive(t, acks); string(m.Data) != "+WPI" {
			t.Fatalf("the worker sent %q for a job that it holds", m.Data)
		}
	}
	g.open()
	r, _ := s.nextResult()
	s.AwaitEmpty(natstest.Jobs)
	stop()
	consumer, err := s.JS.Consumer(t.Context(), natstest.Jobs, "workers")
	natstest.Must(t, err)
	if deliveries := consumer.CachedInfo().Delivered.Consumer; r.Status != schema.OK || deliveries != 1 || len(g.entered) != 0 {
		t.Errorf("the job is %s after %d deliveries and %d launches", r.Status, deliveries, 1+len(g.entered))
	}
}

func TestSlowWorkerLeavesTheRestToAnother(t *testing.T) {
	t.Parallel()
	const jobs, few = 30, 2 // one job for the lane, and one made ready
	s := newFixture(t, 0)
	g, _ := s.startGatedWorker(worker.Options{Name: "slow", AckWait: time.Hour})
	for range jobs {
		s.send("tag", encode(zeros(testLength)))
	}
	natstest.Receive(t, g.entered)
	s.startWorker(worker.Options{Name: "quick"})

	done := map[string]int{}
	for i := range jobs {
		if i == jobs-few {
			g.open()
		}
		r, _ := s.nextResult()
		done[r.Run.Worker]++
	}
	if done["slow"] < 1 || done["slow"] > few {
		t.Errorf("the jobs were shared as %v", done)
	}
}

func TestFailedSelfTestTakesNoJob(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(worker.Options{})()
	s.send("tag", encode(zeros(8)))
	for name, fault := range map[string]func(*device.Launch) error{
		"an error":      func(*device.Launch) error { return errors.New("no kernel") },
		"no memory":     func(*device.Launch) error { return device.ErrOutOfMemory },
		"wrong answers": func(l *device.Launch) error { clear(l.Outputs[0]); return nil },
	} {
		var ready atomic.Bool
		err := worker.Run(natstest.Context(t), s.Connect(), worker.Options{Device: newHookedDevice(fault), Ready: func(worker.Info) { ready.Store(true) }})
		if !errors.Is(err, device.ErrFault) || ready.Load() {
			t.Errorf("with %s, Run gave %v and Ready was called: %v", name, err, ready.Load())
		}
	}
	s.startWorker(worker.Options{Name: "sound"})
	if r, _ := s.nextResult(); r.Run.Worker != "sound" || r.Run.Attempt != 1 {
		t.Errorf("the job was run as %+v", r.Run)
	}
}

func TestFullQueueDoesNotHoldUpAnother(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(worker.Options{Queue: "stuck", StreamBytes: 64 << 10, DrainTimeout: time.Millisecond, Routes: []worker.Route{{Conn: s.Connect()}}})
	for range 100 { // nobody collects these, and two fill their stream
		job := zeros(1)
		job.N = []int{3000}
		_, err := s.JS.Publish(t.Context(), "fft.jobs.stuck.tag", encode(job))
		natstest.Must(t, err)
	}
	natstest.Await(t, "the stream to fill", func() bool { return s.State("FFT_RESULTS_stuck").Msgs == 2 })
	s.send("tag", encode(zeros(8)))
	natstest.Await(t, "the other queue's result", func() bool { return s.State(natstest.Results).Msgs == 1 })
}

// A job with a crash record has all the worker's memory, but only while it is computed.
func TestResultThatWaitsForSpaceLeavesTheMemoryToOthers(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	stuck := worker.Options{Queue: "stuck", StreamBytes: 64 << 10, DrainTimeout: time.Millisecond, Routes: []worker.Route{{Conn: s.Connect()}}}
	s.startWorker(stuck)()
	for size := 16 << 10; size > 0; {
		if _, err := s.JS.Publish(t.Context(), "fft.results.stuck.filler", make([]byte, size)); err != nil {
			size /= 2
		}
	}
	_, err := s.JS.Publish(t.Context(), "fft.jobs.stuck.tag", encode(zeros(testLength)))
	natstest.Must(t, err)
	s.crashWorkers(2, stuck)

	g, _ := s.startGatedWorker(stuck)
	natstest.Receive(t, g.entered)
	g.open()
	s.send("tag", encode(zeros(8)))
	natstest.Await(t, "the other queue's result", func() bool { return s.State(natstest.Results).Msgs == 1 })
}

// faultyDevice is lost at each launch of testLength points.
func faultyDevice() *worker.Device {
	return newHookedDevice(func(l *device.Launch) error {
		if hasTestLength(l) {
			return device.ErrFault
		}
		return nil
	})
}

// crashWorkers runs workers one after another, and wants each to lose its device to a job of testLength points.
func (s *fixture) crashWorkers(count int, o worker.Options) {
	s.t.Helper()
	o.Device = faultyDevice()
	for death := range count {
		if err := worker.Run(natstest.Context(s.t), s.Connect(), o); !errors.Is(err, device.ErrFault) {
			s.t.Fatalf("worker %d ended with %v", death+1, err)
		}
	}
}

func TestJobIsOfferedToOthersOnceWhileAnotherHasAllTheMemory(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	options := worker.Options{AckWait: time.Hour}
	s.startWorker(options)()
	s.send("suspect", named("suspect", zeros(testLength)))
	s.crashWorkers(2, options) // with a crash record, it takes all the memory
	g, _ := s.startGatedWorker(options)
	natstest.Receive(t, g.entered)

	marks := make(chan *nats.Msg, 256)
	_, err := s.JS.Conn().ChanSubscribe("fft.marks.default.jobs.*.2.*", marks)
	natstest.Must(t, err)
	s.send("small", named("small", zeros(8)))
	for _, awaited := range []string{".off", ".claim"} { // it is put off, and as no other worker takes it, it comes back
		natstest.Await(t, "the mark "+awaited, func() bool { return strings.Contains(natstest.Receive(t, marks).Subject, awaited) })
	}
	g.open()
	for range 2 {
		if r, _ := s.nextResult(); r.Status != schema.OK || r.ID == "small" && r.Run.Attempt != 1 {
			t.Errorf("job %q is %s, and was run as %+v", r.ID, r.Status, r.Run)
		}
	}
}
