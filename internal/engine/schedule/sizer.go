package schedule

import (
	"cmp"
	"math/bits"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/device"
)

const (
	defaultWatchdog = 2 * time.Second
	desktopBudget   = 50 * time.Millisecond
	serverBudget    = 500 * time.Millisecond

	targetFraction = 0.7 // of the budget, which leaves room for jitter
	maxGrowth      = 4   // how many times larger than a measured launch the next may be

	// A shape that was too slow or too large gets another chance after the
	// cooldown, since the cause may have been another program.
	cooldown = 30 * time.Second

	shapesRemembered = 4096
)

// sizer decides how many rows go into a launch, from the measured speed of each shape.
type sizer struct {
	budget, watchdog time.Duration
	now              func() time.Time

	mu     sync.Mutex
	shapes *cache.Cache[string, *shapeSpeed]
}

// shapeSpeed is what is known of one shape.
type shapeSpeed struct {
	rows int // how many fit the budget; 0 until measured
	// Until cooldownEnd, a launch has at most maxRows rows, which may be none.
	cooldownEnd time.Time
	maxRows     int
}

func newSizer(info device.Info, o Options) *sizer {
	s := &sizer{
		budget:   cmp.Or(o.Budget, serverBudget),
		watchdog: o.Watchdog,
		now:      o.Now,
		shapes:   cache.New[string, *shapeSpeed](shapesRemembered, nil),
	}
	if info.Watchdog {
		s.watchdog = cmp.Or(s.watchdog, defaultWatchdog)
	}
	if o.Duty > 0 { // a long launch would be followed by a longer rest
		s.budget = cmp.Or(o.Budget, desktopBudget)
	}
	if s.watchdog > 0 {
		s.budget = min(cmp.Or(o.Budget, desktopBudget), s.watchdog/2)
	}
	return s
}

func (s *sizer) speedOf(shapeKey string) *shapeSpeed {
	speed, _ := s.shapes.Get(shapeKey, func() (*shapeSpeed, int, error) { return new(shapeSpeed), 1, nil }) // it never fails
	return speed
}

// next returns the rows for the shape's next launch: up to largest, or 0 if even
// one is too many. It also reports whether that rests on a measurement.
func (s *sizer) next(shapeKey string, largest int) (rows int, measured bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	speed := s.speedOf(shapeKey)
	rows = max(1, min(speed.rows, largest))
	if s.now().Before(speed.cooldownEnd) {
		return min(rows, speed.maxRows), speed.rows > 0 || speed.maxRows == 0
	}
	return rows, speed.rows > 0
}

func (s *sizer) measured(shapeKey string, rows int, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	speed := s.speedOf(shapeKey)
	// A launch's fixed cost is counted as if it were per row, which errs on the short side.
	target := targetFraction * float64(s.budget)
	growth := min(maxGrowth, target/float64(max(took, 1)))
	fitting := roundDown(int(float64(rows) * growth))
	switch {
	case s.watchdog > 0 && took/time.Duration(rows) > s.watchdog/2:
		*speed = shapeSpeed{cooldownEnd: s.now().Add(cooldown)}
	case float64(took) < target/maxGrowth:
		// So short a launch may be the tail of a job, and is no reason to shrink.
		speed.rows = max(speed.rows, fitting)
	default:
		speed.rows = fitting
	}
}

func (s *sizer) outOfMemory(shapeKey string, rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	speed := s.speedOf(shapeKey)
	maxRows := min(roundDown(rows/2), rows-1)
	if s.now().Before(speed.cooldownEnd) {
		maxRows = min(maxRows, speed.maxRows)
	}
	speed.cooldownEnd = s.now().Add(cooldown)
	speed.maxRows = maxRows
}

// roundDown rounds down to one of 1, 2, 3, 4, 6, 8, 12…, so that few plans are needed.
func roundDown(rows int) int {
	rows = max(rows, 1)
	shift := max(0, bits.Len(uint(rows))-2)
	return rows >> shift << shift
}
