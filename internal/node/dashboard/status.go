package dashboard

import (
	"time"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/transport/queue"
)

// Status is all that the page shows. Its JSON is /api/status, which docs/dashboard.md describes.
type Status struct {
	Version string `json:"version"`
	Server  string `json:"server"`
	// While Connected is false, the figures are those of the time Gathered, and only Health is new.
	Connected bool      `json:"connected"`
	Gathered  time.Time `json:"gathered,omitzero"`
	Health    Health    `json:"health"`

	Batches   []Batch    `json:"batches"`
	Workers   []Worker   `json:"workers"` // those with a problem first
	Queues    []Queue    `json:"queues"`
	Incidents []Incident `json:"incidents"` // newest first

	SpeedHistory   []*int64 `json:"speed_history"` // of all workers together
	HistorySeconds float64  `json:"history_seconds"`

	WorkersError string   `json:"workers_error,omitzero"`
	BatchesError string   `json:"batches_error,omitzero"`
	Notes        []string `json:"notes"` // what else cannot be seen
}

// Level is how well something is.
type Level string

// The levels.
const (
	Well    Level = "well"
	Unknown Level = "unknown" // there is no worker, or none can be seen
	Warning Level = "warning"
	Trouble Level = "trouble"
)

// Health answers whether the fleet is well.
type Health struct {
	Level    Level     `json:"level"`
	Summary  string    `json:"summary"`
	Problems []Problem `json:"problems"` // the worst first
}

// Problem is one reason why the fleet is not well.
type Problem struct {
	Level Level  `json:"level"`
	Text  string `json:"text"`
}

// The states of a worker.
const (
	Working  = "working"
	Idle     = "idle"
	Starting = "starting"
	Draining = "draining"
	Broken   = "broken"  // it answers that its device takes no jobs, or it has ended with an error
	Silent   = "silent"  // it has not answered for a moment
	Lost     = "lost"    // it has vanished with no farewell
	Stopped  = "stopped" // it has drained
	Gone     = "gone"    // it has vanished, and is too old to say farewell
)

// Worker is a device, with the figures that it last reported.
type Worker struct {
	monitor.Worker

	ID           string    `json:"id"` // stays the same if the worker is started again
	State        string    `json:"state"`
	Level        Level     `json:"level"`
	Why          string    `json:"why,omitzero"` // the level is not Well
	Present      bool      `json:"present"`      // it has answered this time
	Seen         time.Time `json:"seen"`
	SpeedHistory []*int64  `json:"speed_history"`
}

// Ended is the state of a batch that is no longer listed: it has finished, or was cancelled or collected.
const Ended = "ended"

// Batch is a batch, or what was last known of one that has ended.
type Batch struct {
	monitor.Batch

	Ended time.Time `json:"ended,omitzero"`
}

// Queue is a queue, and how it is served.
type Queue struct {
	queue.Survey

	Workers        *int     `json:"workers"` // that take its jobs; nil if they cannot be seen
	BacklogHistory []*int64 `json:"backlog_history"`
}

// WorkerLost is the code of the incident of a worker that has vanished.
const WorkerLost = "worker_lost"

// Incident is a failure, or a job with flagged arrays, on one worker. Its time is that of the latest of its repeats.
type Incident struct {
	child.Incident

	Host  string `json:"host"`
	Label string `json:"label"`
	Count int    `json:"count"` // of those seen; a worker reports only its last few
}
