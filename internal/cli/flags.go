package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/share"
)

// size is a number of bytes, written as 1048576, 1MiB or 1MB.
type size int64

func (s *size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return fmt.Errorf("%q is not a size like 256MiB", text)
	}
	*s = size(bytes)
	return nil
}

// span is a duration above zero, written as 50ms or 2m.
type span time.Duration

func (s *span) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if err != nil || d <= 0 {
		return fmt.Errorf("%q is not a time like 50ms, 30s or 2h", text)
	}
	*s = span(d)
	return nil
}

// fraction is a duty, written as 0.3.
type fraction float64

func (f *fraction) UnmarshalText(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if inRange := value >= child.MinDuty && value <= 1; err != nil || !inRange {
		return fmt.Errorf("%q is not a share from %v to 1, like 0.3", text, child.MinDuty)
	}
	*f = fraction(value)
	return nil
}

type serverFlags struct {
	Server string      `env:"FFTQ_SERVER,NATS_URL" default:"nats://127.0.0.1:4222" placeholder:"URL" help:"The NATS server, or several joined by commas (default: ${default})."`
	Access accessFlags `embed:"" group:"Access"`
}

func (f *serverFlags) server() queue.Server { return f.Access.server(f.Server) }

// dial connects at once or fails, for commands that should not wait for a server.
// It logs nothing, since those commands report denials themselves.
func (f *serverFlags) dial() (*nats.Conn, error) { return queue.Dial(f.server(), zap.NewNop()) }

type queueFlags struct {
	Queue       []string `default:"default" placeholder:"NAME" help:"The queue; give several to spread jobs over them, or to serve them all (default: ${default})."`
	StreamBytes size     `placeholder:"SIZE" help:"The size of each of the queue's streams; enlarges smaller ones (default: 256MiB)."`
	Replicas    int      `enum:"1,3,5" default:"1" help:"Servers that hold each stream, if it has to be created: 1, 3 or 5."`
	MaxJobBytes size     `default:"1GiB" placeholder:"SIZE" help:"The limit on a job's input, padded input and output (default: ${default})."`
}

func (f *queueFlags) Validate() error {
	for i, name := range f.Queue {
		if err := queue.CheckName(name); err != nil {
			return err
		}
		if slices.Contains(f.Queue[:i], name) {
			return fmt.Errorf("--queue %s is given twice", name)
		}
	}
	if len(f.Queue) == 0 {
		return errors.New("--queue needs a name")
	}
	if f.StreamBytes != 0 && f.StreamBytes < queue.MinStreamBytes {
		return fmt.Errorf("--stream-bytes must be at least %s", humanize.IBytes(queue.MinStreamBytes))
	}
	return nil
}

func (f *queueFlags) config(p *program, name string) queue.Config {
	return queue.Config{Name: name, StreamBytes: int64(f.StreamBytes), Replicas: f.Replicas, Log: p.log}
}

type shareFlags struct {
	Share         map[string]string `placeholder:"NAME=DIR" help:"A folder that producers and workers all have, each under its own path. Jobs then only name their files."`
	ShareWritable map[string]string `placeholder:"NAME=DIR" help:"The same, in which workers also write outputs."`
}

func (f *shareFlags) set() share.Set  { return share.Set{Readable: f.Share, Writable: f.ShareWritable} }
func (f *shareFlags) Validate() error { return f.set().Check() }

type waitFlags struct {
	Timeout span `placeholder:"TIME" help:"Give up after this long in all, with exit status 1 (default: never)."`
}

var errTimedOut = errors.New("timed out")

// applyTimeout makes the program's context end at the timeout, if there is one.
func (f *waitFlags) applyTimeout(p *program) context.CancelFunc {
	if f.Timeout == 0 {
		return func() {}
	}
	timeout := time.Duration(f.Timeout)
	ctx, cancel := context.WithTimeoutCause(p.ctx, timeout, fmt.Errorf("%w after %v", errTimedOut, timeout))
	p.ctx = ctx
	return cancel
}

type engineFlags struct {
	Engine          string   `enum:"auto,cuda,cpu" default:"auto" help:"auto uses every GPU that works, or else the CPU; cuda and cpu insist."`
	Device          []string `placeholder:"GPU" help:"The GPUs to use, by number or UUID, as doctor shows them (default: all)."`
	Duty            fraction `placeholder:"SHARE" help:"The largest share of the time that a worker keeps its device busy, such as 0.3 (default: 1)."`
	Threads         count    `placeholder:"N" help:"The most cores to use (default: all)."`
	Memory          size     `placeholder:"SIZE" help:"The most memory to use; several GPUs' workers divide it (default: 80% of the machine's, or 90% of the cgroup's)."`
	GPUMemory       size     `name:"gpu-memory" placeholder:"SIZE" help:"The most memory to allocate on each GPU, beside the driver's own (default: what is free)."`
	LaunchBudget    span     `placeholder:"TIME" help:"The time that one launch aims to stay under (default: 50ms under a watchdog, else 500ms)."`
	Watchdog        span     `placeholder:"TIME" help:"The hard limit on one launch of a GPU (default: 2s if the GPU reports a watchdog, else none)."`
	AckWait         span     `placeholder:"TIME" help:"How long a silent worker keeps its jobs; a queue's first worker sets it (default: 30s)."`
	DrainTimeout    span     `default:"30s" placeholder:"TIME" help:"How long started jobs may go on after a signal (default: ${default})."`
	BlobBytes       size     `placeholder:"SIZE" help:"Create the streams for large arrays now, for producers who may not; over twice their largest array."`
	Direct          string   `placeholder:"ADDR" help:"The host:port on which producers hand samples over directly, or off. Several GPUs take consecutive ports (default: a free port on loopback)."`
	DirectAdvertise string   `placeholder:"HOST" help:"The host, or host:port, that producers are told to dial, if it is not the one in --direct."`
	HTTP            string   `placeholder:"ADDR" help:"Serve /healthz, /readyz and /metrics on this host:port."`
}

func (f *engineFlags) Validate() error {
	switch {
	case len(f.Device) > 0 && f.Engine == fleet.CPU:
		return errors.New("--device names a GPU, so it cannot go with --engine cpu")
	case f.Memory != 0 && f.Memory < child.MinMemoryBytes:
		return fmt.Errorf("--memory is %s; it must be at least %s", humanize.IBytes(uint64(f.Memory)), humanize.IBytes(child.MinMemoryBytes))
	case f.GPUMemory != 0 && f.GPUMemory < child.MinGPUMemoryBytes:
		return fmt.Errorf("--gpu-memory is %s; it must be at least %s", humanize.IBytes(uint64(f.GPUMemory)), humanize.IBytes(child.MinGPUMemoryBytes))
	case f.AckWait != 0 && time.Duration(f.AckWait) < 100*time.Millisecond:
		return errors.New("--ack-wait must be at least 100ms")
	}
	for _, name := range f.Device {
		if err := fleet.CheckDevice(name); err != nil {
			return err
		}
	}
	return f.directAddress().Check()
}

func (f *engineFlags) directAddress() direct.Address {
	return direct.Address{Listen: f.Direct, Advertise: f.DirectAdvertise}
}

func (f *engineFlags) newFleet(p *program, server queue.Server, queues *queueFlags, shares share.Set) *fleet.Fleet {
	return &fleet.Fleet{
		Engine:  f.Engine,
		Devices: f.Device,
		Log:     p.log,
		Stderr:  p.stderr,
		Config: child.Config{
			Limits: child.Limits{
				Duty:           float64(f.Duty),
				Threads:        int(f.Threads),
				MemoryBytes:    int64(f.Memory),
				GPUMemoryBytes: int64(f.GPUMemory),
			},
			Server:       server,
			LogLevel:     p.log.Level(),
			Queues:       queues.Queue,
			Shares:       shares,
			Direct:       f.directAddress(),
			StreamBytes:  int64(queues.StreamBytes),
			BlobBytes:    int64(f.BlobBytes),
			Replicas:     queues.Replicas,
			MaxJobBytes:  int(queues.MaxJobBytes),
			LaunchBudget: time.Duration(f.LaunchBudget),
			Watchdog:     time.Duration(f.Watchdog),
			AckWait:      time.Duration(f.AckWait),
			DrainTimeout: time.Duration(f.DrainTimeout),
		},
	}
}
