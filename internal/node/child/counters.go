package child

import (
	"slices"
	"sync"
	"time"

	"github.com/fftq/fftq/schema"
)

// LaunchBuckets are the upper bounds, in seconds, of the histogram of launch times.
var LaunchBuckets = [...]float64{0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 2}

// Counters count what a worker has done. The maps stay small, since their keys
// are constants of package schema and never come from a job.
type Counters struct {
	Jobs     map[schema.Status]int `json:",omitzero"`
	Errors   map[schema.Code]int   `json:",omitzero"`
	Arrays   int
	Flagged  int // arrays
	InBytes  int
	OutBytes int

	// Launches is a histogram of each job's longest launch. Its last bucket has no upper bound.
	Launches      [len(LaunchBuckets) + 1]int
	LaunchSeconds float64 // the sum of those launches' times

	// The latest jobs that failed, and that had flagged arrays, oldest first.
	Failures    []Incident `json:",omitzero"`
	FlaggedJobs []Incident `json:",omitzero"`
}

// Add adds other to c.
func (c *Counters) Add(other *Counters) {
	for status, count := range other.Jobs {
		increase(&c.Jobs, status, count)
	}
	for code, count := range other.Errors {
		increase(&c.Errors, code, count)
	}
	c.Arrays += other.Arrays
	c.Flagged += other.Flagged
	c.InBytes += other.InBytes
	c.OutBytes += other.OutBytes
	for bucket, count := range other.Launches {
		c.Launches[bucket] += count
	}
	c.LaunchSeconds += other.LaunchSeconds
	c.Failures = KeepLatest(c.Failures, other.Failures...)
	c.FlaggedJobs = KeepLatest(c.FlaggedJobs, other.FlaggedJobs...)
}

// increase adds to one count, and creates the map if it is nil.
func increase[K comparable](counts *map[K]int, key K, by int) {
	if *counts == nil {
		*counts = map[K]int{}
	}
	(*counts)[key] += by
}

func (c *Counters) countJob(job *schema.Job, result *schema.Result) {
	increase(&c.Jobs, result.Status, 1)
	if result.Error != nil {
		increase(&c.Errors, result.Error.Code, 1)
		c.Failures = KeepLatest(c.Failures, NewIncident(string(result.Error.Code), result.Error.Message))
		return
	}
	c.Arrays += len(result.Metrics.Status)
	c.InBytes += bytesOf(&job.Input)
	c.OutBytes += bytesOf(&result.Output)
	flagged := 0
	for _, status := range result.Metrics.Status {
		if status != schema.ArrayOK {
			flagged++
		}
	}
	if flagged > 0 {
		c.Flagged += flagged
		c.FlaggedJobs = KeepLatest(c.FlaggedJobs, flaggedIncident(result.Metrics.Status, flagged))
	}
	if result.Run.Launches > 0 {
		seconds := result.Run.MaxLaunchMS / 1e3
		bucket, _ := slices.BinarySearch(LaunchBuckets[:], seconds)
		c.Launches[bucket]++
		c.LaunchSeconds += seconds
	}
}

// bytesOf returns the size of an array's samples, wherever they are stored.
func bytesOf(a *schema.Array) int {
	bytes := a.DType.Size()
	for _, length := range a.Shape {
		bytes *= length
	}
	return bytes
}

// reportInterval is the time between reports while jobs keep coming.
const reportInterval = 100 * time.Millisecond

// reporter sends a worker's counters as events. It reports the first job after
// a pause at once, and the following ones together, once per reportInterval.
type reporter struct {
	send func(Event)

	mu        sync.Mutex
	pending   *Counters // the jobs since the last report; nil if there are none
	scheduled bool      // a call of flush is on its way
}

func (r *reporter) countJob(job *schema.Job, result *schema.Result) {
	r.mu.Lock()
	if r.pending == nil {
		r.pending = new(Counters)
	}
	r.pending.countJob(job, result)
	wasIdle := !r.scheduled
	r.scheduled = true
	r.mu.Unlock()

	if wasIdle {
		r.flush()
	}
}

// flush sends the pending counters and schedules the next flush. If there are none, the reporter goes idle.
func (r *reporter) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending == nil {
		r.scheduled = false
		return
	}
	r.send(Event{Done: r.pending})
	r.pending = nil
	r.scheduled = true
	time.AfterFunc(reportInterval, r.flush)
}
