package fleet

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/node/child"
)

// supervise keeps a child on the GPU until ctx ends or the GPU proves unusable.
func (f *Fleet) supervise(ctx context.Context, gpu int, runChild func(child.Config) life) error {
	config := f.Config
	config.GPU = gpu
	r := restarts{budget: config.LaunchBudget}
	for {
		config.LaunchBudget = r.budget
		l := runChild(config)
		if ctx.Err() != nil {
			return nil
		}
		if l.fatal {
			return l.cause
		}
		pause, err := r.after(l)
		if err != nil {
			return unusable{err}
		}
		select {
		case <-time.After(shortestPause): // a signal to the whole process group may reach the child first
		case <-ctx.Done():
			return nil
		}
		f.board.change(labelOf(gpu), func(e *entry) { e.Restarts++ })
		f.Log.Warn("a GPU's worker ended; starting another", zap.Int("gpu", gpu), zap.Duration("after", pause), zap.Error(l.cause))
		select {
		case <-time.After(pause - shortestPause):
		case <-ctx.Done():
			return nil
		}
	}
}

const (
	shortestPause = 100 * time.Millisecond
	longestPause  = 30 * time.Second
	// Five resets within a minute crash Windows.
	pauseAfterReset = 15 * time.Second

	desktopBudget  = 50 * time.Millisecond
	smallestBudget = time.Millisecond

	maxFailedStarts = 5
	// maxFailures leaves room for two jobs that each kill five children before they are set aside.
	maxFailures = 12
)

// restarts is the policy for one GPU.
type restarts struct {
	budget       time.Duration // the next child's launch budget; 0 is its default
	everReady    bool
	failures     int // since a child last computed a job
	failedStarts int // since a child last passed its self-test
}

// after returns how long to wait before the next child, or why there will be none.
func (r *restarts) after(l life) (time.Duration, error) {
	if l.worked || l.cause == nil {
		r.failures = 0
	}
	r.failures++
	if r.failedStarts++; l.ready {
		r.everReady, r.failedStarts = true, 0
	}
	switch {
	case !r.everReady && l.cause != nil:
		return 0, l.cause
	case r.failedStarts >= maxFailedStarts, r.failures >= maxFailures:
		return 0, fmt.Errorf("it failed %d times in a row, last with: %w", r.failures, l.cause)
	}
	pause := min(shortestPause<<(r.failures-1), longestPause)
	if l.watchdog {
		r.budget = max(min(cmp.Or(r.budget, desktopBudget), desktopBudget)/2, min(smallestBudget, cmp.Or(r.budget, smallestBudget)))
		pause = max(pause, pauseAfterReset)
	}
	return pause, nil
}
