package dashboard

import "time"

const (
	historyStep   = 5 * time.Second
	historyPoints = 60
	// speedWindow is the time over which a worker averages its speed, and so how far back one reading reaches.
	speedWindow = 10 * time.Second
)

// history is the recent course of one figure. Its zero value is empty.
type history struct {
	points   [historyPoints]point // a ring, by step
	lastRead time.Time
}

type point struct {
	step  int64 // counted from 1970
	value int64
}

func stepOf(t time.Time) int64 { return t.UnixMilli() / historyStep.Milliseconds() }

// add records a reading. It fills the steps since the last one too, unless that is so long ago that they are a gap.
func (h *history) add(value float64, now time.Time) {
	first := stepOf(now)
	if now.Sub(h.lastRead) <= speedWindow+historyStep {
		first = min(first, stepOf(h.lastRead)+1)
	}
	for step := first; step <= stepOf(now); step++ {
		h.points[step%historyPoints] = point{step: step, value: int64(value)}
	}
	h.lastRead = now
}

// values returns a value for each step, oldest first, and nil where there was no reading.
func (h *history) values(now time.Time) []*int64 {
	values := make([]*int64, historyPoints)
	for i := range values {
		step := stepOf(now) - int64(historyPoints-1-i)
		if p := h.points[step%historyPoints]; p.step == step {
			values[i] = &p.value
		}
	}
	return values
}
