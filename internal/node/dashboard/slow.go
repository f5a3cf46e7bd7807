package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// A worker is slow if, for slowFor, it has had work and has stayed under slowShare of the median speed of its peers.
	slowShare = 0.5
	slowFor   = 30 * time.Second
	minPeers  = 2

	// A worker has work if it is busy for this share of the time, or if one of its queues has a job for each worker.
	// A longer backlog is rare, since a waiting producer keeps only about a second of work in the queue.
	busyEnough = 0.5
)

// kind is equal for workers that should be equally fast: the same device with the same limits, and the same jobs.
func (record *workerRecord) kind() string {
	limits := cmp.Or(record.Limits, &monitor.Limits{})
	return fmt.Sprintf("%q %q %q %q %v %d %d", record.Engine, record.Device, record.Queues, record.Shares, limits.Duty, limits.Threads, limits.MaxJobBytes)
}

// markSlow sets slowSince and whySlow of each record.
func markSlow(records []*workerRecord, queues []*queue.Survey, now time.Time) {
	kinds := map[string][]*workerRecord{}
	serving := map[string]int{} // by queue
	for _, record := range records {
		// The slowest finish nothing for many seconds, and so look idle.
		if state := record.state(); state != Working && state != Idle {
			record.slowSince = time.Time{}
			continue
		}
		kind := record.kind()
		kinds[kind] = append(kinds[kind], record)
		for _, name := range record.Queues {
			serving[name]++
		}
	}
	for _, group := range kinds {
		hasBacklog := slices.ContainsFunc(queues, func(q *queue.Survey) bool {
			return slices.Contains(group[0].Queues, q.Name) && q.Backlog >= serving[q.Name]
		})
		markSlowOfKind(group, hasBacklog, now)
	}
}

func markSlowOfKind(group []*workerRecord, hasBacklog bool, now time.Time) {
	var speeds []float64
	for _, record := range group {
		speeds = append(speeds, record.BytesPerSecond)
	}
	slices.Sort(speeds)
	usual := speeds[len(speeds)/2]

	for _, record := range group {
		isBusy := record.BusyShare >= busyEnough
		isBehind := len(group) > minPeers && record.BytesPerSecond < slowShare*usual
		if !isBehind || !isBusy && !hasBacklog {
			record.slowSince = time.Time{}
			continue
		}
		if record.slowSince.IsZero() {
			record.slowSince = now
		}
		suspect := "its device mostly waits, so look at the machine's load, network and disk"
		if isBusy {
			suspect = "its device is busy, so look for heat or another program"
		}
		record.whySlow = fmt.Sprintf("is slow: %s/s, where others of its kind do %s/s; %s",
			humanize.Bytes(uint64(record.BytesPerSecond)), humanize.Bytes(uint64(usual)), suspect)
	}
}

func (record *workerRecord) isSlow(now time.Time) bool {
	return !record.slowSince.IsZero() && now.Sub(record.slowSince) >= slowFor
}
