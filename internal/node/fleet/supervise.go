package fleet

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/node/child"
)

// supervise keeps a child running on the GPU until ctx ends or the GPU proves unusable.
func (f *Fleet) supervise(ctx context.Context, gpu int, runChild func(child.Config) childExit) error {
	config := f.Config
	config.GPU = gpu
	policy := restartPolicy{budget: config.LaunchBudget}
	if budget, ok := f.budgets.Load(gpu); ok {
		policy.budget = budget.(time.Duration)
	}
	for {
		f.budgets.Store(gpu, policy.budget)
		config.LaunchBudget = policy.budget
		exit := runChild(config)
		if ctx.Err() != nil {
			return nil
		}
		if exit.fatal {
			return exit.cause
		}
		pause, err := policy.pauseAfter(exit)
		if err != nil {
			return unusableError{err}
		}
		// A signal to the whole process group can reach the child before it reaches
		// this process. Wait a little before counting the child's exit as a restart.
		if !sleep(ctx, shortestPause) {
			return nil
		}
		f.statuses.recordRestart(gpuLabel(gpu))
		f.Log.Warn("a GPU's worker ended; starting another", zap.Int("gpu", gpu), zap.Duration("after", pause), zap.Error(exit.cause))
		if !sleep(ctx, pause-shortestPause) {
			return nil
		}
	}
}

// sleep waits for d, and returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

const (
	shortestPause = 100 * time.Millisecond
	longestPause  = 30 * time.Second
	// pauseAfterReset spaces watchdog resets out, since five within a minute crash Windows.
	pauseAfterReset = 15 * time.Second

	// watchdogBudget is the default launch budget of a GPU that has a watchdog.
	watchdogBudget = 50 * time.Millisecond
	smallestBudget = time.Millisecond

	maxFailedStarts = 5
	// maxFailures allows for two jobs that each crash five children before they are answered as poisoned.
	maxFailures = 12
)

// restartPolicy decides whether and when one GPU gets another child.
type restartPolicy struct {
	budget       time.Duration // the next child's launch budget; 0 means the default
	everReady    bool          // some child has passed its self-test
	failures     int           // exits since a child last computed a job
	failedStarts int           // exits since a child last passed its self-test
}

// pauseAfter returns how long to wait before the next child starts, or why there will be none.
func (p *restartPolicy) pauseAfter(exit childExit) (time.Duration, error) {
	if exit.didWork || exit.cause == nil {
		p.failures = 0
	}
	p.failures++
	if exit.wasReady {
		p.everReady = true
		p.failedStarts = 0
	} else {
		p.failedStarts++
	}

	if !p.everReady && exit.cause != nil {
		return 0, exit.cause
	}
	if p.failedStarts >= maxFailedStarts || p.failures >= maxFailures {
		return 0, fmt.Errorf("it failed %d times in a row, last with: %w", p.failures, exit.cause)
	}

	pause := min(shortestPause<<(p.failures-1), longestPause) // it doubles with each failure
	if exit.watchdog {
		p.budget = budgetAfterReset(p.budget)
		pause = max(pause, pauseAfterReset)
	}
	return pause, nil
}

// budgetAfterReset caps a launch budget at watchdogBudget, and halves it down to
// smallestBudget. A budget that the user set even lower stays as it is.
func budgetAfterReset(budget time.Duration) time.Duration {
	if budget == 0 || budget > watchdogBudget {
		budget = watchdogBudget
	}
	if budget < smallestBudget {
		return budget
	}
	return max(budget/2, smallestBudget)
}
