// Package worker takes jobs from a queue, computes them and publishes their
// results. A job is acknowledged only once its result is stored, so whatever
// becomes of a worker, another one can still answer.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/schema"
)

// Device is what a worker computes on. Package gpu opens one.
type Device = device.Handle

// Route is a queue, and the connection that reaches it.
type Route struct {
	Queue string
	Conn  *nats.Conn
}

// Options are a worker's settings. A zero field takes its default.
type Options struct {
	Queue  string      // default "default"
	Device *Device     // default the CPU
	Name   string      // for run.worker; default the host's name and the process's id
	Logger *zap.Logger // default none

	// Routes are more queues to serve. Each should have its own connection, as one carries under 1 GB/s.
	Routes []Route
	// Shares are the folders in which jobs may name files to read, by their names.
	// In WritableShares they may also name a producer's temporary output.
	Shares, WritableShares map[string]string

	// LaunchBudget is the time that a launch aims to stay under: by default
	// 50 ms under a watchdog, and 500 ms elsewhere.
	LaunchBudget time.Duration
	// Watchdog is the hard limit on a GPU's launch: by default 2 s on one that
	// reports a watchdog, and otherwise none.
	Watchdog time.Duration
	// MaxJobBytes bounds a job's input, padded input and output. Default 1 GiB.
	MaxJobBytes int

	// AckWait is how long a silent worker keeps its jobs. The queue's first
	// worker sets it for all. Default 30 s.
	AckWait time.Duration
	// DrainTimeout is how long started jobs may go on once Run's context has ended. Default 30 s.
	DrainTimeout time.Duration

	// StreamBytes and Replicas apply to streams that do not exist yet; by
	// default 256 MiB and 1. StreamBytes also enlarges a smaller stream.
	StreamBytes int64
	Replicas    int
	// BlobBytes, if not 0, is the least size of the two streams of blobs, which are then created at once.
	// It is for producers who may not create streams, and should be over twice their largest array.
	BlobBytes int64

	// Ready, if not nil, is called once the worker takes jobs.
	Ready func(Info)
	// Answered, if not nil, is called with each job and its result once that is stored.
	// Calls may overlap, and must keep neither.
	Answered func(*schema.Job, *schema.Result)
}

// Info is how a worker runs, with its defaults filled in.
type Info struct {
	Name, Engine, Device   string
	LaunchBudget, Watchdog time.Duration
}

type worker struct {
	name    string
	log     *zap.Logger
	engine  *engine.Engine
	sources []*source
	shares  share.Set
	lender  device.Lender // nil if the device is none
	held    *holding
	params  *cache.Cache[blobKey, []byte]

	spare, spareForFiles sync.Pool // of *[]byte

	// A job starts only while taking lasts, and goes on while working does.
	taking, working     context.Context
	stopTaking, abandon context.CancelCauseFunc
	handling            sync.WaitGroup // the jobs that are neither answered nor handed back
	closed              chan struct{}  // is closed once no more jobs are pulled

	answered func(*schema.Job, *schema.Result)
}

// source is one of the queues that a worker serves.
type source struct {
	queue *queue.Queue
	jobs  *queue.Reader
	freed chan struct{} // has a value when there may be room for more
}

// Run works until ctx ends. It then hands back the jobs that it has not
// started, finishes the others, and returns nil. It returns an error if the
// device is lost, which only a new process can mend, or if conn is closed.
// Give conn the option nats.MaxReconnects(-1), or it closes when a server stays away.
func Run(ctx context.Context, conn *nats.Conn, o Options) error {
	w := &worker{log: cmp.Or(o.Logger, zap.NewNop()), answered: o.Answered, closed: make(chan struct{})}
	w.taking, w.stopTaking = context.WithCancelCause(ctx)
	w.working, w.abandon = context.WithCancelCause(context.WithoutCancel(ctx))
	defer w.fail(nil)
	err := w.start(conn, o)
	if err == nil {
		err = w.serve(cmp.Or(o.DrainTimeout, 30*time.Second))
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}

func (w *worker) fail(err error) {
	w.abandon(err)
	w.stopTaking(err)
}

// hungAfter is far longer than any launch takes, with the planning and compiling before it.
const hungAfter = 5 * time.Minute

func (w *worker) start(conn *nats.Conn, o Options) error {
	ctx, host := w.taking, cpu.New()
	main := device.Device(host)
	if o.Device != nil {
		main = device.Guard(device.Unwrap(o.Device), hungAfter, w.fail)
		w.lender, _ = device.Unwrap(o.Device).(device.Lender)
	}
	w.shares = share.Set{Readable: o.Shares, Writable: o.WritableShares}
	if err := w.shares.Check(); err != nil {
		return err
	}
	hostname, _ := os.Hostname() // a name without it will do
	w.name = fmt.Sprintf("%.100s", cmp.Or(o.Name, fmt.Sprintf("%s/%d", hostname, os.Getpid())))
	w.params = cache.New[blobKey, []byte](paramsBytes, nil)
	w.engine = engine.New(main, host, engine.Options{Budget: o.LaunchBudget, Watchdog: o.Watchdog, MaxJobBytes: o.MaxJobBytes})
	if err := engine.SelfTest(ctx, main, host); err != nil {
		return err
	}
	var names []string
	largest := 0
	for _, route := range append([]Route{{o.Queue, conn}}, o.Routes...) {
		s, err := w.open(route, &o)
		if err != nil {
			return err
		}
		w.sources, names, largest = append(w.sources, s), append(names, s.queue.Name), max(largest, s.queue.Limits().Job)
	}
	// One job more than the device has lanes is checked and packed while the others compute.
	info := w.engine.Info()
	w.held = newHolding(info.Lanes+1, largest, w.sources)

	budget, watchdog := w.engine.Limits()
	w.log.Info("taking jobs", zap.String("queue", strings.Join(names, ",")), zap.String("engine", info.Engine), zap.String("device", info.Name),
		zap.Duration("launch_budget", budget), zap.Duration("watchdog", watchdog))
	if o.Ready != nil {
		o.Ready(Info{w.name, info.Engine, info.Name, budget, watchdog})
	}
	return nil
}

func (w *worker) open(route Route, o *Options) (s *source, err error) {
	s = &source{freed: make(chan struct{}, 1)}
	if s.queue, err = queue.Open(w.taking, route.Conn, queue.Config{Name: route.Queue, StreamBytes: o.StreamBytes, Replicas: o.Replicas, Log: w.log}); err != nil {
		return nil, err
	}
	if s.jobs, err = s.queue.Jobs(w.taking, o.AckWait); err != nil {
		return nil, err
	}
	if o.BlobBytes != 0 {
		if err := cmp.Or(s.queue.Inputs.Reserve(w.taking, o.BlobBytes), s.queue.Outputs.Reserve(w.taking, o.BlobBytes)); err != nil {
			return nil, err
		}
	}
	if o.AckWait != 0 && o.AckWait != s.jobs.AckWait() {
		w.log.Warn("the queue keeps the ack wait that its first worker set", zap.String("queue", s.queue.Name), zap.Duration("ack_wait", s.jobs.AckWait()))
	}
	return s, nil
}
