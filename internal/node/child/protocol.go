// Package child is the program fftq-cuda without its CUDA code, and the
// protocol between it and the fftq process that starts it.
//
// `fftq-cuda count` and `fftq-cuda test N` each write one Event. `fftq-cuda work`
// reads a Config from standard input, which keeps passwords off its command
// line, and writes Events as lines of JSON. One more line of input makes it
// drain. The end of input means that its parent is gone, and makes it exit at once.
package child

import (
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/worker"
)

// Config is the settings of one worker.
type Config struct {
	GPU      int
	Workers  int // how many divide the machine's limits; 0 means 1
	Limits   Limits
	Server   queue.Server
	LogLevel zapcore.Level

	Alone        bool // as in worker.Options
	Queues       []string
	Shares       share.Set
	Direct       direct.Address
	StreamBytes  int64
	BlobBytes    int64
	Replicas     int
	MaxJobBytes  int
	LaunchBudget time.Duration
	Watchdog     time.Duration
	AckWait      time.Duration
	DrainTimeout time.Duration
}

// Identity tells a GPU from the others, in the words of nvidia-smi.
type Identity struct{ Bus, UUID string }

// Event is one message from a child to its parent.
type Event struct {
	GPUs  []Identity   `json:",omitzero"` // the answer to `count`
	Ready *worker.Info `json:",omitzero"` // the device passed its self-test; under `work`, it now takes jobs
	Done  *Counters    `json:",omitzero"` // the jobs answered since the last such event

	Activity *Activity `json:",omitzero"`
	Draining bool      `json:",omitzero"` // the worker takes no more jobs, and finishes those that it has

	Error    string `json:",omitzero"` // why the child is about to exit
	GPUFault bool   `json:",omitzero"` // the cause is the GPU, and not the server or a setting
	Watchdog bool   `json:",omitzero"` // the cause is a launch that ran too long
}
