package child

import (
	"fmt"
	"slices"
	"time"

	"github.com/fftq/fftq/schema"
)

// Incident is a job that failed or had flagged arrays, or a worker that ended. Its JSON is what `fftq status` prints.
type Incident struct {
	Time   time.Time `json:"time"`
	Code   string    `json:"code"` // a job's error code, or one of the constants below
	Cause  string    `json:"cause"`
	Arrays int       `json:"arrays,omitzero"` // how many were flagged
}

// The codes of incidents that are no job's error.
const (
	Flagged     = "flagged"
	WorkerEnded = "worker_ended"
)

// MaxIncidents is how many of each kind are kept: of flagged jobs, and of the others.
const MaxIncidents = 5

// NewIncident returns an incident that happens now. It cuts a long cause short.
func NewIncident(code, cause string) Incident {
	return Incident{Time: time.Now().UTC(), Code: code, Cause: fmt.Sprintf("%.300s", cause)}
}

// flaggedIncident describes so many flagged arrays by the first of them.
func flaggedIncident(statuses []schema.ArrayStatus, flagged int) Incident {
	first := slices.IndexFunc(statuses, func(s schema.ArrayStatus) bool { return s != schema.ArrayOK })
	incident := NewIncident(Flagged, statuses[first].String())
	incident.Arrays = flagged
	return incident
}

// KeepLatest appends incidents to a list, and drops the oldest beyond MaxIncidents. It leaves the given list as it was.
func KeepLatest(list []Incident, more ...Incident) []Incident {
	if len(more) == 0 {
		return list
	}
	all := slices.Concat(list, more)
	return all[max(0, len(all)-MaxIncidents):]
}
