package dashboard

import (
	"slices"
	"time"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/schema"
)

const (
	incidentStays = time.Hour
	maxIncidents  = 100
)

// incidentLog is the fleet's recent incidents, newest first.
type incidentLog []Incident

// add joins an incident with an earlier one of the same worker and cause, so that one bad batch does not fill the log.
func (l *incidentLog) add(incident Incident) {
	if code := schema.Code(incident.Code); code == schema.Busy || code == schema.Cancelled {
		return // nothing has gone wrong
	}
	i := slices.IndexFunc(*l, func(other Incident) bool {
		return other.Host == incident.Host && other.Label == incident.Label && other.Code == incident.Code && other.Cause == incident.Cause
	})
	if i < 0 {
		*l = append(*l, incident)
		return
	}
	earlier := &(*l)[i]
	earlier.Count++
	earlier.Arrays += incident.Arrays
	earlier.Time = latest(earlier.Time, incident.Time)
}

// forget sorts the log, and drops what is too old or too much.
func (l *incidentLog) forget(now time.Time) {
	recent := slices.DeleteFunc(*l, func(i Incident) bool { return now.Sub(i.Time) > incidentStays })
	slices.SortStableFunc(recent, func(a, b Incident) int { return b.Time.Compare(a.Time) })
	*l = recent[:min(len(recent), maxIncidents)]
}

// castsDoubt reports whether the worker may be to blame for an incident. A bad job, or a NaN in the input, is its sender's matter.
func castsDoubt(incident child.Incident) bool {
	switch incident.Code {
	case WorkerLost, child.WorkerEnded, string(schema.DeviceError), string(schema.NotWritten):
		return true
	case child.Flagged:
		return incident.Cause == schema.OverTolerance.String()
	}
	return false
}
