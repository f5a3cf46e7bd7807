package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/version"
)

const (
	endedBatchStays = 10 * time.Minute
	maxEndedBatches = 20
)

// memory adds to each report what earlier ones have told. It has no clock of its own.
type memory struct {
	last    Status
	speed   history
	roster  roster
	batches []Batch
	queues  map[string]*queueRecord
}

type queueRecord struct {
	backlog history
	// finished is the count of jobs that its workers have done. movedAt is when that last changed, or the queue was empty.
	finished int
	movedAt  time.Time
}

func newMemory(server string) *memory {
	return &memory{last: Status{
		Version:        version.String(),
		Server:         server,
		HistorySeconds: (historyPoints * historyStep).Seconds(),
		// These are not nil, so that their JSON is a list.
		Batches:      []Batch{},
		Workers:      []Worker{},
		Queues:       []Queue{},
		Incidents:    []Incident{},
		SpeedHistory: []*int64{},
		Notes:        []string{},
	}}
}

// loseServer returns the last figures, marked as old.
func (m *memory) loseServer(cause error, now time.Time) *Status {
	m.roster.blindAt = now
	for _, record := range m.queues {
		record.movedAt = time.Time{} // time without a server is no stall of the workers
	}
	status := m.last
	status.Connected = false
	status.Health = healthWithoutServer(cause, !status.Gathered.IsZero())
	return &status
}

func (m *memory) update(report *monitor.Report, now time.Time) *Status {
	status := m.last
	status.Connected = true
	status.Gathered = now.UTC()
	status.WorkersError = report.WorkersError
	status.BatchesError = report.BatchesError
	status.Notes = append([]string{}, report.Missing...)

	m.roster.update(report, now)
	status.Workers = m.roster.workers(now)
	status.Incidents = append([]Incident{}, m.roster.incidents...)
	if report.WorkersError == "" {
		m.speed.add(totalSpeed(report.Workers), now)
	}
	status.SpeedHistory = m.speed.values(now)
	status.Batches = m.updateBatches(report, now)
	status.Queues = m.updateQueues(report, now)
	status.Health = m.judge(&status, report, now)

	m.last = status
	return &status
}

func totalSpeed(workers []monitor.Worker) (bytesPerSecond float64) {
	for _, w := range workers {
		bytesPerSecond += w.BytesPerSecond
	}
	return bytesPerSecond
}

// updateBatches returns the listed batches, and after them those that have ended, the latest first.
func (m *memory) updateBatches(report *monitor.Report, now time.Time) []Batch {
	batches := []Batch{}
	isListed := map[string]bool{}
	for _, b := range report.Batches {
		batches = append(batches, Batch{Batch: b})
		isListed[b.ID] = true
	}
	if report.BatchesError != "" { // a batch that is not listed may still run
		return batches
	}
	var ended []Batch
	for _, b := range m.batches {
		if isListed[b.ID] {
			continue
		}
		if b.State != Ended {
			b.State = Ended
			b.Ended = now.UTC()
			b.Progress = nil
			b.SecondsLeft = nil
			b.QueuedJobs = 0
		}
		if now.Sub(b.Ended) < endedBatchStays {
			ended = append(ended, b)
		}
	}
	m.batches = append(batches, ended[:min(len(ended), maxEndedBatches)]...)
	return m.batches
}

func (m *memory) updateQueues(report *monitor.Report, now time.Time) []Queue {
	queues := []Queue{}
	records := map[string]*queueRecord{}
	for _, survey := range report.Queues {
		record := cmp.Or(m.queues[survey.Name], &queueRecord{})
		records[survey.Name] = record

		ready, finished := countServing(report.Workers, survey.Name)
		if survey.Backlog == 0 || ready == 0 || finished != record.finished || record.movedAt.IsZero() {
			record.movedAt = now
		}
		record.finished = finished
		if len(survey.Streams) > 0 {
			record.backlog.add(float64(survey.Backlog), now)
		}

		q := Queue{Survey: *survey, BacklogHistory: record.backlog.values(now)}
		if report.WorkersError == "" {
			q.Workers = &ready
		}
		queues = append(queues, q)
	}
	m.queues = records
	return queues
}

// countServing returns how many workers take a queue's jobs, and how many jobs of any queue they have finished.
func countServing(workers []monitor.Worker, queueName string) (ready, finished int) {
	for _, w := range workers {
		if w.Ready && slices.Contains(w.Queues, queueName) {
			ready++
			finished += w.Jobs
		}
	}
	return ready, finished
}
