package child

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/worker"
)

const (
	defaultDrainTimeout = 30 * time.Second
	// shortestDrain gives a worker time to hand its jobs back, however short its drain timeout is.
	shortestDrain = time.Second

	// ballastBytes makes the garbage collector run less often. With a heap of a few
	// megabytes, small jobs start it hundreds of times a second. The ballast is
	// never written, so it takes no physical memory.
	ballastBytes = 48 << 20
)

// Work connects to the server and runs a worker until ctx ends. A nil device
// means the CPU. The worker's events go to send.
//
// If the server stops answering, Work returns after the drain timeout and leaves
// the worker running, though it takes no more jobs.
func (c Config) Work(ctx context.Context, log *zap.Logger, device *worker.Device, send func(Event)) error {
	reports := &reporter{send: send}
	defer reports.flush()
	options := worker.Options{
		Device:          device,
		Logger:          log,
		Queue:           c.Queues[0],
		Shares:          c.Shares.Readable,
		WritableShares:  c.Shares.Writable,
		Direct:          c.Direct.Listen,
		DirectAdvertise: c.Direct.Advertise,
		StreamBytes:     c.StreamBytes,
		BlobBytes:       c.BlobBytes,
		Replicas:        c.Replicas,
		MaxJobBytes:     c.MaxJobBytes,
		LaunchBudget:    c.LaunchBudget,
		Watchdog:        c.Watchdog,
		AckWait:         c.AckWait,
		DrainTimeout:    c.DrainTimeout,
		Alone:           c.Alone,
		Answered:        reports.countJob,
		Ready:           func(info worker.Info) { send(Event{Ready: &info}) },
	}
	ballast := make([]byte, ballastBytes)
	defer runtime.KeepAlive(ballast)
	if err := c.applyLimits(&options); err != nil {
		return err
	}

	meter := new(engine.Meter)
	untilDrained, stopReporting := context.WithCancel(context.WithoutCancel(ctx))
	var reporting sync.WaitGroup
	reporting.Go(func() { reportActivity(untilDrained, meter, send) })
	defer reporting.Wait()
	defer stopReporting()

	done := make(chan error, 1)
	go func() { done <- c.connectAndRun(engine.WithMeter(ctx, meter), options) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}

	send(Event{Draining: true})
	drainTimeout := max(cmp.Or(c.DrainTimeout, defaultDrainTimeout), shortestDrain)
	select {
	case err := <-done:
		return err
	case <-time.After(drainTimeout):
		log.Warn("the server does not answer; jobs that were not handed back will go to others after the ack wait")
		return nil
	}
}

// connectAndRun opens one connection for each queue, and runs the worker on them.
func (c Config) connectAndRun(ctx context.Context, options worker.Options) error {
	conns, closeAll, err := queue.ConnectEach(ctx, c.Server, c.Queues, options.Logger)
	defer closeAll()
	if err != nil {
		if ctx.Err() != nil {
			return nil // being stopped while waiting for a server is not a failure
		}
		return err
	}
	for i := 1; i < len(c.Queues); i++ {
		options.Routes = append(options.Routes, worker.Route{Queue: c.Queues[i], Conn: conns[i]})
	}
	return worker.Run(ctx, conns[0], options)
}
