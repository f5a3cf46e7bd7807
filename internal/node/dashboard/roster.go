package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/node/monitor"
)

const (
	// A worker has vanished once it has missed every look for so long.
	silenceLimit = 3 * time.Second
	// reconnectGrace is the time that workers get to find a server that has come back.
	reconnectGrace = 20 * time.Second

	// How long a worker stays listed after its last answer.
	lostStays    = 15 * time.Minute
	stoppedStays = 2 * time.Minute
	maxAbsent    = 1000
)

// roster is the workers that are there, and those that were a while ago.
type roster struct {
	records   []*workerRecord
	incidents incidentLog
	blindAt   time.Time // when the workers last could not be asked
}

type workerRecord struct {
	monitor.Worker // its last answer

	id       string
	seen     time.Time
	missedAt time.Time // the first look that it has not answered; zero while it answers
	fate     string    // Lost, Stopped, Gone or Broken once it is known to have ended
	speed    history

	lastIncident time.Time // by the worker's own clock
	fault        Incident  // the latest incident that puts the device in doubt
	slowSince    time.Time
	whySlow      string
}

func keyOf(w *monitor.Worker) string { return w.Process + "/" + w.Label }

func (r *roster) update(report *monitor.Report, now time.Time) {
	if report.WorkersError != "" {
		r.blindAt = now
	}
	absent := map[string]*workerRecord{}
	for _, record := range r.records {
		absent[keyOf(&record.Worker)] = record
	}
	answering := map[string]bool{} // by process
	var newcomers []monitor.Worker
	for _, w := range report.Workers {
		answering[w.Process] = true
		if record := absent[keyOf(&w)]; record != nil {
			delete(absent, keyOf(&w))
			r.noteAnswer(record, w, now)
		} else {
			newcomers = append(newcomers, w)
		}
	}
	r.noteFarewells(report.Farewells, now)
	for _, record := range absent {
		r.noteSilence(record, answering[record.Process], now)
	}
	for _, w := range newcomers {
		r.noteAnswer(r.recordFor(&w, now), w, now)
	}
	r.noteFarewells(report.Farewells, now) // of newcomers that have ended already
	r.forget(now)
	r.incidents.forget(now)
	markSlow(r.records, report.Queues, now)
}

func (r *roster) noteAnswer(record *workerRecord, w monitor.Worker, now time.Time) {
	reportedUpTo := record.lastIncident
	for _, incident := range slices.Concat(w.RecentFailures, w.RecentFlagged) {
		if !incident.Time.After(reportedUpTo) {
			continue
		}
		record.lastIncident = latest(record.lastIncident, incident.Time)
		// The worker's clock may be wrong, but this has happened since its last answer.
		incident.Time = earliest(latest(incident.Time, record.seen), now)
		r.noteIncident(record, &w, incident)
	}
	record.Worker = w
	record.seen = now
	record.missedAt = time.Time{}
	record.fate = ""
	record.speed.add(w.BytesPerSecond, now)
}

func (r *roster) noteIncident(record *workerRecord, w *monitor.Worker, incident child.Incident) {
	incident.Time = incident.Time.UTC()
	entry := Incident{Incident: incident, Host: w.Host, Label: w.Label, Count: 1}
	r.incidents.add(entry)
	if castsDoubt(incident) && !incident.Time.Before(record.fault.Time) {
		record.fault = entry
	}
}

func (r *roster) noteFarewells(farewells []monitor.Farewell, now time.Time) {
	for _, farewell := range farewells {
		for _, record := range r.records {
			if record.Process != farewell.Process || record.fate == Stopped || record.fate == Broken {
				continue
			}
			record.missedAt = now
			record.fate = Stopped
			if farewell.Error != "" {
				record.fate = Broken
				record.Problem = farewell.Error
				r.noteIncident(record, &record.Worker, child.Incident{Time: now, Code: child.WorkerEnded, Cause: farewell.Error})
			}
		}
	}
}

// noteSilence is for a device that has not answered. Its process may have, as when it has left the CPU for a GPU.
func (r *roster) noteSilence(record *workerRecord, hasProcessAnswered bool, now time.Time) {
	if record.missedAt.IsZero() {
		record.missedAt = now
	}
	switch {
	case record.fate != "":
	case hasProcessAnswered:
		record.fate = Stopped
	case now.Sub(record.missedAt) >= silenceLimit && now.Sub(r.blindAt) >= reconnectGrace:
		r.noteVanished(record, now)
	}
}

func (r *roster) noteVanished(record *workerRecord, now time.Time) {
	switch {
	case record.Draining:
		record.fate = Stopped
	case !record.SaysFarewell:
		record.fate = Gone
	default:
		record.fate = Lost
		r.noteIncident(record, &record.Worker, child.Incident{Time: now, Code: WorkerLost, Cause: "it vanished without draining"})
	}
}

// recordFor returns the record for a new worker. One that takes the place of an absent one continues its record.
func (r *roster) recordFor(w *monitor.Worker, now time.Time) *workerRecord {
	for _, record := range r.records {
		isSamePlace := record.Host == w.Host && record.Label == w.Label && slices.Equal(record.Queues, w.Queues)
		if isSamePlace && !record.missedAt.IsZero() {
			if record.fate == "" {
				r.noteVanished(record, now)
			}
			return record
		}
	}
	record := &workerRecord{id: keyOf(w)}
	r.records = append(r.records, record)
	return record
}

func (r *roster) forget(now time.Time) {
	absent := 0
	r.records = slices.DeleteFunc(r.records, func(record *workerRecord) bool {
		if record.missedAt.IsZero() {
			return false
		}
		absent++
		stays := lostStays
		if record.fate == Stopped {
			stays = stoppedStays
		}
		return now.Sub(record.missedAt) > stays || absent > maxAbsent
	})
}

func (record *workerRecord) state() string {
	switch {
	case record.fate != "":
		return record.fate
	case !record.missedAt.IsZero():
		return Silent
	case record.Draining:
		return Draining
	case record.Ready && (record.Busy || record.BytesPerSecond > 0):
		return Working
	case record.Ready:
		return Idle
	case record.Problem != "":
		return Broken
	}
	return Starting
}

// workers returns those with a problem first, and those that have stopped last. Otherwise a worker keeps its place.
func (r *roster) workers(now time.Time) []Worker {
	workers := []Worker{}
	for _, record := range r.records {
		w := Worker{
			Worker:       record.Worker,
			ID:           record.id,
			State:        record.state(),
			Present:      record.missedAt.IsZero(),
			Seen:         record.seen.UTC(),
			SpeedHistory: record.speed.values(now),
		}
		w.Level, w.Why = record.judge(now)
		workers = append(workers, w)
	}
	rank := func(w *Worker) int {
		if w.State == Stopped {
			return severity(Well) - 1
		}
		return severity(w.Level)
	}
	slices.SortStableFunc(workers, func(a, b Worker) int {
		return cmp.Or(cmp.Compare(rank(&b), rank(&a)), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Label, b.Label))
	})
	return workers
}

func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
