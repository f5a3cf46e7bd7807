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
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/simd"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/transport/direct"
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

	// Domain is the JetStream domain that holds the queues, such as a hub's from a leaf node. Default the server's own.
	Domain string

	// Routes are more queues to serve. Each should have its own connection, because one connection carries under 1 GB/s.
	Routes []Route
	// Shares are the folders in which jobs may name files to read, keyed by the shares' names.
	// In WritableShares they may also name a producer's temporary output.
	Shares, WritableShares map[string]string

	// Direct is the host:port on which producers hand the worker their samples directly, or "off".
	// By default it is a free port on loopback, which serves only the producers on this machine.
	Direct string
	// DirectAdvertise is the host, or host:port, that producers are told to dial, if that is not the one in Direct.
	DirectAdvertise string

	// LaunchBudget is the time that a launch aims to stay under: by default
	// 50 ms under a watchdog, and 500 ms elsewhere.
	LaunchBudget time.Duration
	// Watchdog is the hard limit on a GPU's launch: by default 2 s on one that
	// reports a watchdog, and otherwise none.
	Watchdog time.Duration
	// MaxJobBytes bounds a job's input, padded input and output. Default 1 GiB.
	MaxJobBytes int
	// MemoryBytes is the memory that the worker stays under. A job that cannot fit is left to other
	// workers, or fails as too large. By default it is most of what the machine or the cgroup has.
	MemoryBytes int64
	// Alone says that no worker with other shares or limits serves the queues. A job that
	// this one cannot do then fails at once, and does not wait AckWait for such a worker.
	Alone bool
	// Duty is the largest share of the time that the worker keeps its device busy, over 0 and up to 1. Default 1.
	Duty float64
	// Threads is the most cores that the worker computes on. By default it uses all.
	Threads int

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
	// Answered, if not nil, is called with each job and its result once that is stored, or for a call, sent.
	// Calls may overlap, and must not keep the job or the result after they return.
	Answered func(*schema.Job, *schema.Result)
}

// Info is how a worker runs, with its defaults filled in.
type Info struct {
	Name, Engine, Device   string
	LaunchBudget, Watchdog time.Duration

	// The limits, as in Options.
	MaxJobBytes int
	MemoryBytes int64
	Duty        float64
	Threads     int

	// InOrder means that the worker takes the jobs of one of its queues in order of
	// arrival, so that batches take no turns there. Its log says what it lacks.
	InOrder bool
}

// worker is one call of Run.
type worker struct {
	name      string
	log       *zap.Logger
	engine    *engine.Engine
	routes    []*route // those that were opened at the start
	unopened  []Route  // those that did not fit in the server's store
	admission *admission
	answered  func(*schema.Job, *schema.Result) // may be nil

	shares      share.Set
	maxJobBytes int
	memory      *budget
	isAlone     bool

	lastCrowdedOut atomic.Pointer[time.Time] // when checkCrowdedOut last handed a job back; nil if it never has

	listener         *direct.Listener // nil if the worker takes no direct transfers
	waitingTransfers atomic.Int64     // direct jobs that wait for their group's memory
	calls            *openCalls

	params         *cache.Cache[paramKey, []byte]
	pinned         device.PinnedPool // the device's pinned-buffer pool, or nil if it has none
	messageBuffers bufferPool        // for results
	sampleBuffers  bufferPool        // for when no pinned buffer is to be had

	// A job starts only while taking lasts. Once started, it goes on while working lasts.
	taking     context.Context
	stopTaking context.CancelCauseFunc
	working    context.Context
	abandon    context.CancelCauseFunc

	unfinished      sync.WaitGroup // the jobs that are neither answered nor handed back
	fetchingStopped chan struct{}  // is closed once no more jobs are pulled
}

// Run works until ctx ends. It then hands back the jobs that it has not
// started, finishes the others, and returns nil. It returns an error if the
// device is lost, which only a new process recovers from, or if conn is closed.
// Give conn the option nats.MaxReconnects(-1), or it closes when a server stays away.
func Run(ctx context.Context, conn *nats.Conn, o Options) error {
	if err := simd.CheckVariable(); err != nil {
		return err
	}
	w := &worker{
		name:            workerName(o.Name),
		log:             cmp.Or(o.Logger, zap.NewNop()),
		answered:        o.Answered,
		maxJobBytes:     cmp.Or(o.MaxJobBytes, schema.DefaultMaxJobBytes),
		isAlone:         o.Alone,
		calls:           new(openCalls),
		fetchingStopped: make(chan struct{}),
	}
	w.taking, w.stopTaking = context.WithCancelCause(ctx)
	w.working, w.abandon = context.WithCancelCause(context.WithoutCancel(ctx))
	defer w.fail(nil)
	defer w.stopListening()
	err := w.start(conn, &o)
	if err == nil {
		err = w.serve(&o, cmp.Or(o.DrainTimeout, 30*time.Second))
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}

// fail stops the worker at once, and has all its jobs handed back.
func (w *worker) fail(err error) {
	w.abandon(err)
	w.stopTaking(err)
}

// start makes the worker ready to take jobs.
func (w *worker) start(conn *nats.Conn, o *Options) error {
	w.shares = share.Set{Readable: o.Shares, Writable: o.WritableShares}
	if err := w.shares.Check(); err != nil {
		return err
	}
	if err := w.startEngine(o); err != nil {
		return err
	}
	if err := w.listen(direct.Address{Listen: o.Direct, Advertise: o.DirectAdvertise}); err != nil {
		return err
	}
	w.startAdmission()
	return w.openRoutes(append([]Route{{Queue: o.Queue, Conn: conn}}, o.Routes...), o)
}

// startAdmission sets the limits that follow from the engine's lanes and memory.
func (w *worker) startAdmission() {
	memory := divideMemory(w.engine.MemoryForJobs())
	w.memory = newBudget(memory.jobs)
	w.params = cache.New[paramKey, []byte](memory.params, nil)
	w.calls.maxBytes = memory.calls
	w.messageBuffers.maxBytes = memory.pooled
	w.sampleBuffers.maxBytes = memory.pooled

	lanes := w.engine.Info().Lanes
	slots := lanes + 1 // one job is checked and packed while the others use the lanes
	minHeld := slots
	if w.pinned != nil { // a GPU is kept busy only if many more files are being read meanwhile
		slots = 3 * lanes
	}
	w.admission = newAdmission(slots, minHeld, memory.messages)
}

// announce says that the worker takes jobs.
func (w *worker) announce(o *Options) {
	var queues []string
	isInOrder := false
	for _, r := range w.routes {
		queues = append(queues, r.queue.Name)
		isInOrder = isInOrder || r.isInOrder.Load()
	}
	info := w.engine.Info()
	budget, watchdog := w.engine.Limits()
	w.log.Info("taking jobs", zap.String("queue", strings.Join(queues, ",")), zap.String("engine", info.Engine), zap.String("device", info.Name),
		zap.Duration("launch_budget", budget), zap.Duration("watchdog", watchdog), zap.String("direct", w.advertised(w.routes[0])))
	if o.Ready != nil {
		o.Ready(Info{
			Name: w.name, Engine: info.Engine, Device: info.Name, LaunchBudget: budget, Watchdog: watchdog,
			MaxJobBytes: w.maxJobBytes, MemoryBytes: o.MemoryBytes, Duty: cmp.Or(o.Duty, 1), Threads: o.Threads,
			InOrder: isInOrder,
		})
	}
}

// hungAfter is far longer than any launch takes, with the planning and compiling before it.
const hungAfter = 5 * time.Minute

// startEngine sets the engine up on the worker's device, and tests that it gives right answers.
func (w *worker) startEngine(o *Options) error {
	if err := checkLimits(o); err != nil {
		return err
	}
	options := engine.Options{
		Budget:      o.LaunchBudget,
		Watchdog:    o.Watchdog,
		MaxJobBytes: o.MaxJobBytes,
		Duty:        o.Duty,
		MemoryBytes: memoryForEngine(o),
		Meter:       engine.MeterIn(w.taking),
	}
	host := engine.NewHost(options, o.Threads)
	main := device.Device(host)
	o.Threads = host.Info().Lanes
	if o.Device != nil {
		main = device.Guard(device.Unwrap(o.Device), hungAfter, w.fail)
		w.pinned, _ = device.Unwrap(o.Device).(device.PinnedPool)
	}
	w.engine = engine.New(main, host, options)
	return engine.SelfTest(w.taking, main, host)
}

// workerName returns the given name, or the default, cut to a length that fits in every result.
func workerName(given string) string {
	hostname, _ := os.Hostname() // a name without it will do
	name := cmp.Or(given, fmt.Sprintf("%s/%d", hostname, os.Getpid()))
	return fmt.Sprintf("%.100s", name)
}
