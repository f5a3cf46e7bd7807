// Package flow decides how many bytes may be in flight. It follows what it measures, and aims
// at about a second's worth. That fills a fast link, and does not flood a slow one.
package flow

import "time"

const (
	// Target is how long a thing should be in flight.
	Target = time.Second
	// maxGrowth is how much a limit can grow in one round trip.
	maxGrowth = 4
)

// Gauge turns measured deliveries into a limit on the bytes in flight. It is not safe for concurrent use.
type Gauge struct {
	Limit    int // set it to the first limit
	MaxBytes int

	delivered int64
}

// Mark is the moment at which something was sent.
type Mark struct {
	Time      time.Time
	delivered int64
}

// Mark notes that something is sent now.
func (g *Gauge) Mark(now time.Time) Mark { return Mark{Time: now, delivered: g.delivered} }

// Record notes that bytes which were sent at a mark have been delivered, and should have taken no longer than target.
//
// All that was delivered meanwhile gives the rate. So one slow delivery among many quick ones does not lower the limit much.
func (g *Gauge) Record(sent Mark, bytes int, now time.Time, target time.Duration) {
	g.delivered += int64(bytes)
	took := max(now.Sub(sent.Time), time.Microsecond)
	meanwhile := float64(g.delivered - sent.delivered)
	fitsTarget := int(meanwhile * min(float64(target)/float64(took), maxGrowth))
	if took <= target {
		// A quick delivery proves that this much fits. It does not prove that more would not.
		g.Limit = max(g.Limit, fitsTarget)
	} else {
		g.Limit = fitsTarget
	}
	g.Limit = min(g.Limit, g.MaxBytes)
}
