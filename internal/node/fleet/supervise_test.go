package fleet

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/node/child"
)

const ms = time.Millisecond

var (
	errFault = errors.New("an illegal address")

	stillborn   = life{cause: errFault}
	faulted     = life{ready: true, cause: errFault}
	afterWork   = life{ready: true, worked: true, cause: errFault}
	reset       = life{ready: true, worked: true, watchdog: true, cause: errFault}
	drainedOnly = life{ready: true}
)

// story is what the supervisor did about a row of children.
type story struct {
	budgets []time.Duration // of each child
	pauses  []time.Duration // before each but the first
	err     error
}

// supervised lets children end as given, on a clock that needs no waiting. One more child, if it is started, drains.
func supervised(t *testing.T, budget time.Duration, lives ...life) (s story) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		f := &Fleet{Log: zap.NewNop(), Config: child.Config{LaunchBudget: budget}}
		var ended time.Time
		s.err = f.supervise(ctx, 0, func(c child.Config) life {
			n := len(s.budgets)
			if n > 0 {
				s.pauses = append(s.pauses, time.Since(ended))
			}
			s.budgets, ended = append(s.budgets, c.LaunchBudget), time.Now()
			if n == len(lives) {
				stop()
				return drainedOnly
			}
			return lives[n]
		})
	})
	return s
}

func TestPausesGrowUntilAChildWorks(t *testing.T) {
	s := supervised(t, 0, faulted, stillborn, faulted, faulted, afterWork, faulted)
	if want := []time.Duration{100 * ms, 200 * ms, 400 * ms, 800 * ms, 100 * ms, 200 * ms}; s.err != nil || !slices.Equal(s.pauses, want) {
		t.Errorf("got the pauses %v and %v, want %v", s.pauses, s.err, want)
	}
	if slices.Max(s.budgets) != 0 {
		t.Errorf("faults that were not the watchdog's gave the budgets %v", s.budgets)
	}
}

func TestWatchdogShrinksTheBudgetForGood(t *testing.T) {
	for _, want := range [][]time.Duration{
		{0, 25 * ms, 25 * ms, 25 * ms / 2},
		{time.Second, 25 * ms, 25 * ms, 25 * ms / 2},
		{3 * ms, 3 * ms / 2, 3 * ms / 2, ms},
		{ms / 2, ms / 2, ms / 2, ms / 2},
	} {
		if s := supervised(t, want[0], reset, afterWork, reset); s.err != nil || !slices.Equal(s.budgets, want) {
			t.Errorf("got the budgets %v and %v, want %v", s.budgets, s.err, want)
		}
	}
}

func TestFiveResetsTakeAMinute(t *testing.T) {
	s := supervised(t, 0, reset, reset, reset, reset)
	if len(s.pauses) != 4 || 4*slices.Min(s.pauses) < time.Minute {
		t.Errorf("got the pauses %v", s.pauses)
	}
}

func TestGPUIsGivenUp(t *testing.T) {
	for name, lives := range map[string][]life{
		"it never started":          {stillborn},
		"it no longer starts":       append([]life{afterWork}, slices.Repeat([]life{stillborn}, maxFailedStarts)...),
		"it starts but never works": slices.Repeat([]life{faulted}, maxFailures),
	} {
		s := supervised(t, 0, lives...)
		if _, ok := errors.AsType[unusable](s.err); !ok || len(s.budgets) != len(lives) || !strings.Contains(s.err.Error(), errFault.Error()) {
			t.Errorf("%s: got %v after %d children, want the cause after %d", name, s.err, len(s.budgets), len(lives))
		}
		if slices.Max(append(s.pauses, 0)) > longestPause {
			t.Errorf("%s: got the pauses %v", name, s.pauses)
		}
	}
}

func TestGPUIsKept(t *testing.T) {
	for name, lives := range map[string][]life{
		"it works between faults":    slices.Repeat([]life{afterWork}, 3*maxFailures),
		"its child is told to drain": slices.Repeat([]life{drainedOnly}, 3*maxFailures),
		"two jobs are poisoned":      slices.Repeat([]life{faulted}, 10),
	} {
		if s := supervised(t, 0, lives...); s.err != nil {
			t.Errorf("%s: %v", name, s.err)
		}
	}
}

func TestBadSettingIsNotTheGPUsFault(t *testing.T) {
	cause := errors.New("the password is wrong")
	s := supervised(t, 0, life{cause: cause, fatal: true})
	if _, blamed := errors.AsType[unusable](s.err); blamed || !errors.Is(s.err, cause) || len(s.budgets) != 1 {
		t.Errorf("got %v after %d children", s.err, len(s.budgets))
	}
}
