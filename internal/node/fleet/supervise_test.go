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

	failedToStart    = childExit{cause: errFault}
	faulted          = childExit{wasReady: true, cause: errFault}
	faultedAfterWork = childExit{wasReady: true, didWork: true, cause: errFault}
	watchdogReset    = childExit{wasReady: true, didWork: true, watchdog: true, cause: errFault}
	drained          = childExit{wasReady: true}
)

// supervision records what the supervisor did with a series of children.
type supervision struct {
	budgets []time.Duration // of each child
	pauses  []time.Duration // before each but the first
	err     error
}

// superviseExits supervises children that exit as given, on a fake clock.
// If the supervisor starts one more, the test stops it.
func superviseExits(t *testing.T, budget time.Duration, exits ...childExit) (s supervision) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		f := &Fleet{Log: zap.NewNop(), Config: child.Config{LaunchBudget: budget}}
		var ended time.Time
		s.err = f.supervise(ctx, 0, func(c child.Config) childExit {
			n := len(s.budgets)
			if n > 0 {
				s.pauses = append(s.pauses, time.Since(ended))
			}
			s.budgets = append(s.budgets, c.LaunchBudget)
			ended = time.Now()
			if n == len(exits) {
				stop()
				return drained
			}
			return exits[n]
		})
	})
	return s
}

func TestPausesGrowUntilAChildWorks(t *testing.T) {
	s := superviseExits(t, 0, faulted, failedToStart, faulted, faulted, faultedAfterWork, faulted)
	want := []time.Duration{100 * ms, 200 * ms, 400 * ms, 800 * ms, 100 * ms, 200 * ms}
	if s.err != nil || !slices.Equal(s.pauses, want) {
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
		s := superviseExits(t, want[0], watchdogReset, faultedAfterWork, watchdogReset)
		if s.err != nil || !slices.Equal(s.budgets, want) {
			t.Errorf("got the budgets %v and %v, want %v", s.budgets, s.err, want)
		}
	}
}

func TestFiveResetsTakeAMinute(t *testing.T) {
	s := superviseExits(t, 0, watchdogReset, watchdogReset, watchdogReset, watchdogReset)
	if len(s.pauses) != 4 || 4*slices.Min(s.pauses) < time.Minute {
		t.Errorf("got the pauses %v", s.pauses)
	}
}

func TestGPUIsGivenUp(t *testing.T) {
	for name, exits := range map[string][]childExit{
		"it never started":          {failedToStart},
		"it no longer starts":       append([]childExit{faultedAfterWork}, slices.Repeat([]childExit{failedToStart}, maxFailedStarts)...),
		"it starts but never works": slices.Repeat([]childExit{faulted}, maxFailures),
	} {
		s := superviseExits(t, 0, exits...)
		if !isUnusable(s.err) || len(s.budgets) != len(exits) || !strings.Contains(s.err.Error(), errFault.Error()) {
			t.Errorf("%s: got %v after %d children, want the cause after %d", name, s.err, len(s.budgets), len(exits))
		}
		if slices.Max(append(s.pauses, 0)) > longestPause {
			t.Errorf("%s: got the pauses %v", name, s.pauses)
		}
	}
}

func TestGPUIsKept(t *testing.T) {
	for name, exits := range map[string][]childExit{
		"it works between faults":    slices.Repeat([]childExit{faultedAfterWork}, 3*maxFailures),
		"its child is told to drain": slices.Repeat([]childExit{drained}, 3*maxFailures),
		"two jobs are poisoned":      slices.Repeat([]childExit{faulted}, 10),
	} {
		if s := superviseExits(t, 0, exits...); s.err != nil {
			t.Errorf("%s: %v", name, s.err)
		}
	}
}

func TestBadSettingIsNotTheGPUsFault(t *testing.T) {
	cause := errors.New("the password is wrong")
	s := superviseExits(t, 0, childExit{cause: cause, fatal: true})
	if isUnusable(s.err) || !errors.Is(s.err, cause) || len(s.budgets) != 1 {
		t.Errorf("got %v after %d children", s.err, len(s.budgets))
	}
}
