package fleet

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/worker"
)

// DeviceStatus is the latest status of one device. Its counts cover every worker that the device has had.
type DeviceStatus struct {
	Label          string      // "cpu", or "gpu" and its number
	Worker         worker.Info // of the last worker that became ready
	Ready          bool
	Draining       bool
	Restarts       int
	Problem        string // why its last worker exited; cleared when another is ready
	Counters       child.Counters
	BytesPerSecond float64 // of input, averaged over throughputWindow

	Busy          bool          // it has worked in the last second
	BusyShare     float64       // of throughputWindow
	LongestLaunch time.Duration // within throughputWindow
}

// throughputWindow is the time over which throughput is averaged.
const throughputWindow = 10 * time.Second

// Statuses returns the status of each device that has had a worker, sorted by label.
func (f *Fleet) Statuses() []DeviceStatus { return f.statuses.snapshot() }

// Ready reports whether some worker takes jobs.
func (f *Fleet) Ready() bool {
	return slices.ContainsFunc(f.Statuses(), func(s DeviceStatus) bool { return s.Ready })
}

// statusTable holds the latest status of each device. Its zero value is ready to use.
type statusTable struct {
	mu      sync.Mutex
	devices map[string]*deviceRecord // by label
}

type deviceRecord struct {
	status   DeviceStatus
	recent   []progress // the reports within throughputWindow, oldest first
	activity []activity // likewise
}

// activity is one report of a busy device.
type activity struct {
	child.Activity
	when time.Time
}

// progress is one report of finished jobs.
type progress struct {
	when       time.Time
	inputBytes int
}

// device returns a device's record, and creates it on first use. The caller holds t.mu.
func (t *statusTable) device(label string) *deviceRecord {
	if t.devices == nil {
		t.devices = map[string]*deviceRecord{}
	}
	if t.devices[label] == nil {
		t.devices[label] = &deviceRecord{status: DeviceStatus{Label: label}}
	}
	return t.devices[label]
}

func (t *statusTable) recordEvent(label string, event child.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	d := t.device(label)
	if event.Ready != nil {
		d.status.Worker = *event.Ready
		d.status.Ready = true
		d.status.Problem = ""
	}
	if event.Draining {
		d.status.Ready = false
		d.status.Draining = true
	}
	d.dropOldProgress()
	if event.Activity != nil {
		d.activity = append(d.activity, activity{Activity: *event.Activity, when: time.Now()})
	}
	if event.Done != nil {
		d.status.Counters.Add(event.Done)
		d.recent = append(d.recent, progress{when: time.Now(), inputBytes: event.Done.InBytes})
	}
}

// recordExit notes that a device's worker has ended. cause is nil if it drained.
func (t *statusTable) recordExit(label string, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	d := t.device(label)
	d.status.Ready = false
	d.status.Draining = false
	if cause != nil {
		d.status.Problem = cause.Error()
		d.status.Counters.Failures = child.KeepLatest(d.status.Counters.Failures, child.NewIncident(child.WorkerEnded, cause.Error()))
	}
}

// forget removes a device that is no longer meant to work.
func (t *statusTable) forget(label string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.devices, label)
}

func (t *statusTable) recordRestart(label string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.device(label).status.Restarts++
}

// snapshot returns copies that later events do not change.
func (t *statusTable) snapshot() []DeviceStatus {
	t.mu.Lock()
	defer t.mu.Unlock()
	var statuses []DeviceStatus
	for _, d := range t.devices {
		d.dropOldProgress()
		status := d.status
		status.Counters.Jobs = maps.Clone(status.Counters.Jobs)
		status.Counters.Errors = maps.Clone(status.Counters.Errors)
		status.BytesPerSecond = d.throughput()
		d.addActivity(&status)
		statuses = append(statuses, status)
	}
	slices.SortFunc(statuses, func(a, b DeviceStatus) int { return strings.Compare(a.Label, b.Label) })
	return statuses
}

func (d *deviceRecord) dropOldProgress() {
	d.recent = slices.DeleteFunc(d.recent, func(p progress) bool { return time.Since(p.when) > throughputWindow })
	d.activity = slices.DeleteFunc(d.activity, func(a activity) bool { return time.Since(a.when) > throughputWindow })
}

// addActivity fills in what the device has done lately.
func (d *deviceRecord) addActivity(status *DeviceStatus) {
	var busy time.Duration
	for _, a := range d.activity {
		busy += a.Busy
		status.LongestLaunch = max(status.LongestLaunch, a.LongestLaunch)
		status.Busy = time.Since(a.when) < 2*child.ActivityInterval
	}
	status.BusyShare = min(1, busy.Seconds()/throughputWindow.Seconds())
}

// throughput returns the recent bytes of input per second. It counts time from the oldest
// report, so that work which has just begun is not averaged with the pause before it.
func (d *deviceRecord) throughput() float64 {
	if len(d.recent) == 0 {
		return 0
	}
	bytes := 0
	for _, p := range d.recent {
		bytes += p.inputBytes
	}
	elapsed := max(time.Since(d.recent[0].when), time.Second)
	return float64(bytes) / elapsed.Seconds()
}
