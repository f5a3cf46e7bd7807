package schedule

import (
	"sync"
	"time"
)

const (
	// maxCredit is how long a device that has been idle may work before its duty applies. So a small job does not wait.
	maxCredit = 100 * time.Millisecond
	// shortestRest keeps the cycles of work and rest long enough to fill the lanes, and too short for a user to feel.
	shortestRest = 30 * time.Millisecond
)

// Meter measures the time for which a device is busy, which it is while any work is under way.
// It holds the device to a duty with a token bucket. Its zero value is ready to use, and sets no limit.
type Meter struct {
	mu      sync.Mutex
	duty    float64 // 0 means no limit
	working int     // the pieces of work under way
	updated time.Time
	credit  time.Duration // below 0, no more work may begin
	reading Reading
}

// Reading is what a Meter has measured since it was last read.
type Reading struct {
	Busy          time.Duration
	LongestLaunch time.Duration
}

// Read returns the reading, and begins the next.
func (m *Meter) Read() Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.update()
	reading := m.reading
	m.reading = Reading{}
	return reading
}

func (m *Meter) setDuty(duty float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.duty = duty
	m.credit = maxCredit
	m.updated = time.Now()
}

// update accounts for the time since it was last called. The caller holds m.mu.
func (m *Meter) update() {
	now := time.Now()
	elapsed := now.Sub(m.updated)
	m.updated = now
	if m.working > 0 {
		m.reading.Busy += elapsed
	}
	if m.duty == 0 {
		return
	}
	m.credit += time.Duration(m.duty * float64(elapsed))
	if m.working > 0 {
		m.credit -= elapsed
	}
	m.credit = min(m.credit, maxCredit)
}

func (m *Meter) begin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.working == 0 {
		m.update()
	}
	m.working++
}

func (m *Meter) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.working == 1 {
		m.update()
	}
	m.working--
}

func (m *Meter) launched(took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reading.LongestLaunch = max(m.reading.LongestLaunch, took)
}

// rest returns how long to wait before asking again, or 0 if more work may begin.
func (m *Meter) rest() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.duty == 0 {
		return 0
	}
	m.update()
	if m.credit >= 0 {
		return 0
	}
	return shortestRest + time.Duration(float64(-m.credit)/m.duty)
}
