package child

import (
	"context"
	"time"

	"github.com/fftq/fftq/internal/engine"
)

// Activity is what a device did in one ActivityInterval.
type Activity struct {
	Busy          time.Duration
	LongestLaunch time.Duration
}

// ActivityInterval is the time between reports of a device that is busy.
const ActivityInterval = 500 * time.Millisecond

// reportActivity sends the meter's readings until ctx ends. It sends nothing while the device is idle.
func reportActivity(ctx context.Context, meter *engine.Meter, send func(Event)) {
	ticker := time.NewTicker(ActivityInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if reading := meter.Read(); reading.Busy > 0 {
			send(Event{Activity: new(Activity(reading))})
		}
	}
}
