package live

import (
	"slices"
	"time"
)

const (
	// An interval is late after lateFactor times the usual wait for an answer, but never before minAllowed.
	lateFactor = 4
	minAllowed = time.Second
	// firstAllowed applies until there has been an answer.
	firstAllowed = 3 * time.Second
	// keptTimes is how many of the latest answers say what is usual.
	keptTimes = 15
)

// answerTimes are the times that the latest answers took.
type answerTimes struct {
	latest []time.Duration
}

func (t *answerTimes) add(took time.Duration) {
	t.latest = append(t.latest, took)
	if len(t.latest) > keptTimes {
		t.latest = t.latest[1:]
	}
}

// allowed returns how long an attempt may take before it is late. It goes by the median, which one stall does not move.
func (t *answerTimes) allowed() time.Duration {
	if len(t.latest) == 0 {
		return firstAllowed
	}
	sorted := slices.Sorted(slices.Values(t.latest))
	return max(minAllowed, lateFactor*sorted[len(sorted)/2])
}
