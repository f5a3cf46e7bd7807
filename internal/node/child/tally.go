package child

import (
	"slices"
	"sync"
	"time"

	"github.com/fftq/fftq/schema"
)

// LaunchBuckets are the upper bounds, in seconds, by which a Tally counts launches.
var LaunchBuckets = [...]float64{0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 2}

// Tally counts what a worker has done. Its keys are ours, and never come from a job.
type Tally struct {
	Jobs              map[schema.Status]int `json:",omitzero"`
	Errors            map[schema.Code]int   `json:",omitzero"`
	Arrays, Flagged   int
	InBytes, OutBytes int

	// Each job's longest launch. The last bucket has no bound.
	Launches      [len(LaunchBuckets) + 1]int
	LaunchSeconds float64
}

// Add adds another tally to this one.
func (t *Tally) Add(other *Tally) {
	for status, count := range other.Jobs {
		increase(&t.Jobs, status, count)
	}
	for code, count := range other.Errors {
		increase(&t.Errors, code, count)
	}
	t.Arrays, t.Flagged, t.LaunchSeconds = t.Arrays+other.Arrays, t.Flagged+other.Flagged, t.LaunchSeconds+other.LaunchSeconds
	t.InBytes, t.OutBytes = t.InBytes+other.InBytes, t.OutBytes+other.OutBytes
	for i, count := range other.Launches {
		t.Launches[i] += count
	}
}

func increase[K comparable](counts *map[K]int, key K, by int) {
	if *counts == nil {
		*counts = map[K]int{}
	}
	(*counts)[key] += by
}

func (t *Tally) count(job *schema.Job, r *schema.Result) {
	if increase(&t.Jobs, r.Status, 1); r.Error != nil {
		increase(&t.Errors, r.Error.Code, 1)
		return
	}
	t.Arrays, t.InBytes, t.OutBytes = t.Arrays+len(r.Metrics.Status), t.InBytes+bytesOf(&job.Input), t.OutBytes+bytesOf(&r.Output)
	for _, status := range r.Metrics.Status {
		if status != schema.ArrayOK {
			t.Flagged++
		}
	}
	if seconds := r.Run.MaxLaunchMS / 1e3; r.Run.Launches > 0 {
		bucket, _ := slices.BinarySearch(LaunchBuckets[:], seconds)
		t.Launches[bucket]++
		t.LaunchSeconds += seconds
	}
}

func bytesOf(a *schema.Array) int {
	bytes := a.DType.Size()
	for _, length := range a.Shape {
		bytes *= length
	}
	return bytes
}

// reporter passes a worker's tally on in instalments: the first job after a pause at once, and then a few a second.
type reporter struct {
	tell func(Event)

	mu      sync.Mutex
	pending *Tally
	resting bool
}

func (r *reporter) answered(job *schema.Job, result *schema.Result) {
	r.mu.Lock()
	if r.pending == nil {
		r.pending = new(Tally)
	}
	r.pending.count(job, result)
	due := !r.resting
	r.resting = true
	if r.mu.Unlock(); due {
		r.flush()
	}
}

func (r *reporter) flush() {
	const every = 100 * time.Millisecond
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resting = r.pending != nil; r.resting {
		r.tell(Event{Done: r.pending})
		r.pending = nil
		time.AfterFunc(every, r.flush)
	}
}
