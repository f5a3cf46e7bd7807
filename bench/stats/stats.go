// Package stats prints the same statistics for the echo and for fftq's client.
package stats

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"
)

// Print writes one line of JSON about a run, given each job's round trip and the worst relative error.
func Print(took time.Duration, roundTrips []time.Duration, worstError float64) error {
	if len(roundTrips) == 0 {
		return errors.New("no job was sent")
	}
	slices.Sort(roundTrips)
	return json.NewEncoder(os.Stdout).Encode(map[string]float64{
		"seconds":   took.Seconds(),
		"jobs":      float64(len(roundTrips)),
		"median_ms": roundTrips[len(roundTrips)/2].Seconds() * 1e3,
		"p99_ms":    roundTrips[len(roundTrips)*99/100].Seconds() * 1e3,
		"error":     worstError,
	})
}
