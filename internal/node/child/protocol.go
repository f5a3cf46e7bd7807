// Package child is the program fftq-cuda, less the GPU itself, and what it
// says to the fftq process that starts it.
//
// `fftq-cuda count` and `fftq-cuda test N` write one Event. `fftq-cuda work` reads a Config from
// standard input, which keeps passwords off its command line, and writes Events
// as lines of JSON. One more line of input makes it drain. The end of input
// means that its parent is gone, and makes it exit at once.
package child

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/worker"
)

// Config is the settings of one worker.
type Config struct {
	GPU      int
	Server   queue.Server
	LogLevel zapcore.Level

	Queues                 []string
	Shares                 share.Set
	StreamBytes, BlobBytes int64
	Replicas, MaxJobBytes  int
	LaunchBudget, Watchdog time.Duration
	AckWait, DrainTimeout  time.Duration
}

// Event is a child's news.
type Event struct {
	GPUs  int          `json:",omitzero"` // the answer to count
	Ready *worker.Info `json:",omitzero"` // it passed its self-test, and unless it was only asked to test, takes jobs
	Done  *Tally       `json:",omitzero"` // since the last

	Error    string `json:",omitzero"` // why it is about to exit
	GPUFault bool   `json:",omitzero"` // the cause is the GPU, and not the server or a setting
	Watchdog bool   `json:",omitzero"` // the cause is a launch that ran too long
}

// Work connects, and runs a worker on the device, or for nil on the CPU, that tells its news. The process is to end
// when it returns: it does not wait past the drain timeout for a server that has fallen silent.
func (c Config) Work(ctx context.Context, log *zap.Logger, device *worker.Device, tell func(Event)) error {
	r := &reporter{tell: tell}
	defer r.flush()
	o := worker.Options{Device: device, BlobBytes: c.BlobBytes, Answered: r.answered, Ready: func(info worker.Info) { tell(Event{Ready: &info}) }}
	done := make(chan error, 1)
	go func() { done <- c.work(ctx, log, o) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(max(cmp.Or(c.DrainTimeout, 30*time.Second), time.Second)):
		log.Warn("the server does not answer; jobs that were not handed back will go to others after the ack wait")
		return nil
	}
}

func (c Config) work(ctx context.Context, log *zap.Logger, o worker.Options) error {
	// With a heap of a few megabytes, small jobs start the collector hundreds of
	// times a second. This is never touched, so it takes no memory itself.
	defer runtime.KeepAlive(make([]byte, 48<<20))
	conns, closeAll, err := queue.ConnectEach(ctx, c.Server, c.Queues, log)
	defer closeAll()
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	for i, name := range c.Queues[1:] {
		o.Routes = append(o.Routes, worker.Route{Queue: name, Conn: conns[i+1]})
	}
	o.Shares, o.WritableShares = c.Shares.Readable, c.Shares.Writable
	o.Logger, o.Queue, o.StreamBytes, o.Replicas, o.MaxJobBytes = log, c.Queues[0], c.StreamBytes, c.Replicas, c.MaxJobBytes
	o.LaunchBudget, o.Watchdog, o.AckWait, o.DrainTimeout = c.LaunchBudget, c.Watchdog, c.AckWait, c.DrainTimeout
	return worker.Run(ctx, conns[0], o)
}
