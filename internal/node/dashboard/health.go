package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// doubtLasts is how long a fault counts against a worker that works again.
	doubtLasts = 5 * time.Minute
	stallLimit = 2 * time.Minute
	nearlyFull = 0.9
)

func severity(level Level) int { return slices.Index([]Level{Well, Unknown, Warning, Trouble}, level) }

// judge returns a worker's level. Unless that is Well, why continues a sentence that begins with the worker's name.
func (record *workerRecord) judge(now time.Time) (level Level, why string) {
	switch record.state() {
	case Lost:
		return Trouble, "vanished without draining: it was killed, or its machine or network is down"
	case Broken:
		return Trouble, "takes no jobs: " + record.Problem
	case Gone:
		return Warning, "no longer answers; it is too old to say whether it was stopped on purpose"
	case Stopped:
		return Well, ""
	}
	switch {
	case now.Sub(record.fault.Time) < doubtLasts:
		return Warning, describeFault(record.fault.Incident)
	case record.WatchdogMS > 0 && record.LongestLaunchMS > record.WatchdogMS/2:
		return Warning, fmt.Sprintf("had a launch of %.0f ms, and its watchdog allows %.0f ms", record.LongestLaunchMS, record.WatchdogMS)
	case record.isSlow(now):
		return Warning, record.whySlow
	}
	return Well, ""
}

func describeFault(fault child.Incident) string {
	switch fault.Code {
	case WorkerLost:
		return "is back, after it had vanished without draining"
	case child.WorkerEnded:
		return "was started again after: " + fault.Cause
	case child.Flagged:
		return "flagged arrays for an " + fault.Cause
	}
	return "failed a job: " + fault.Cause
}

func healthWithoutServer(cause error, wasConnected bool) Health {
	summary := "Waiting for the NATS server"
	if wasConnected {
		summary = "The NATS server is lost"
	}
	return Health{Level: Trouble, Summary: summary, Problems: []Problem{{Trouble, "No figures come: " + cause.Error()}}}
}

func (m *memory) judge(status *Status, report *monitor.Report, now time.Time) Health {
	problems := []Problem{}
	if report.QueuesError != "" {
		problems = append(problems, Problem{Warning, "The queues cannot be listed: " + report.QueuesError})
	}
	for _, q := range status.Queues {
		problems = append(problems, judgeQueue(&q, report.Attendance, now.Sub(m.queues[q.Name].movedAt))...)
	}
	problems = append(problems, problemsOf(status.Workers)...)
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(severity(b.Level), severity(a.Level)) })

	health := Health{Level: Unknown, Problems: problems}
	switch {
	case len(problems) > 0 && problems[0].Level == Trouble:
		health.Level = Trouble
		health.Summary = "The fleet has " + english.Plural(len(problems), "problem", "")
	case len(problems) > 0:
		health.Level = Warning
		health.Summary = "The fleet has " + english.Plural(len(problems), "warning", "")
	case report.WorkersError != "":
		health.Summary = "No problem in what this user may see"
	case slices.ContainsFunc(status.Workers, func(w Worker) bool { return w.Present && w.Ready }):
		health.Level = Well
		health.Summary = "The fleet is well"
	case slices.ContainsFunc(status.Workers, func(w Worker) bool { return w.State == Silent }):
		health.Summary = "Waiting for the workers to answer"
	default:
		health.Summary = "No worker takes jobs"
	}
	return health
}

// problemsOf counts the devices of a machine that have the same fault as one problem.
func problemsOf(workers []Worker) (problems []Problem) {
	type fault struct {
		level     Level
		host, why string
	}
	var faults []fault
	labels := map[fault][]string{}
	for _, w := range workers {
		if w.Level == Well {
			continue
		}
		f := fault{w.Level, w.Host, w.Why}
		if labels[f] == nil {
			faults = append(faults, f)
		}
		labels[f] = append(labels[f], w.Label)
	}
	for _, f := range faults {
		devices := labels[f][0]
		if count := len(labels[f]); count > 1 {
			devices = fmt.Sprintf("(%d devices)", count)
		}
		problems = append(problems, Problem{f.level, f.host + " " + devices + " " + f.why})
	}
	return problems
}

// judgeQueue takes the time for which the queue has had jobs, and its workers have finished none.
func judgeQueue(q *Queue, attendance map[string]queue.Attendance, stalledFor time.Duration) (problems []Problem) {
	add := func(level Level, format string, args ...any) {
		problems = append(problems, Problem{level, "Queue " + q.Name + " " + fmt.Sprintf(format, args...)})
	}
	jobs := english.Plural(q.Backlog, "job", "")
	switch {
	case q.Problem != "":
		add(Trouble, "is stalled: %s", q.Problem)
	case q.Backlog > 0 && isUnserved(q, attendance):
		add(Trouble, "has %s and no worker; start one with `fftq worker --queue %s`", jobs, q.Name)
	case q.Backlog > 0 && q.Workers == nil && attendance[q.Name] == queue.SilentWorkers:
		add(Warning, "has %s, and none of its workers answers", jobs)
	case stalledFor >= stallLimit:
		add(Warning, "has %s, and its workers have finished none for %.0f minutes", jobs, stalledFor.Minutes())
	}
	// Full streams of jobs and inputs only make producers wait their turn.
	for _, kind := range []string{"results", "outputs"} {
		if stream := q.Streams[kind]; stream != nil && stream.Fullness > nearlyFull {
			add(Warning, "is nearly full of %s (%s), and then its workers wait; collect or cancel its finished batches", kind, monitor.FormatFullness(stream))
		}
	}
	return problems
}

// isUnserved asks the queue too, since a worker inside another program is not among those that report.
func isUnserved(q *Queue, attendance map[string]queue.Attendance) bool {
	workers, isKnown := attendance[q.Name]
	noneReports := q.Workers == nil || *q.Workers == 0
	return isKnown && workers == queue.NoWorker && noneReports
}
