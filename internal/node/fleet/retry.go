package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// This file gives GPUs that were given up another chance. The cause may have been another program, or a driver's update.

const (
	defaultRetryPause = time.Minute
	// maxRetryGrowth is how many times longer than the first the pauses become.
	maxRetryGrowth = 16
)

// retryPauses doubles the pause before each further try.
type retryPauses struct{ first, last time.Duration }

func (f *Fleet) newRetryPauses() *retryPauses {
	return &retryPauses{first: cmp.Or(f.RetryPause, defaultRetryPause)}
}

// await calls works after each pause, until it returns true. It returns false if ctx ends first.
func (r *retryPauses) await(ctx context.Context, works func() bool) bool {
	for {
		r.last = min(max(2*r.last, r.first), maxRetryGrowth*r.first)
		if !sleep(ctx, r.last) {
			return false
		}
		if works() {
			return true
		}
	}
}

func passesSelfTest(ctx context.Context, program string, gpu int) bool {
	_, err := probe(ctx, program, "test", strconv.Itoa(gpu))
	return err == nil
}

// someGPUWorks reports whether one of the fleet's GPUs passes its self-test.
func (f *Fleet) someGPUWorks(ctx context.Context) bool {
	program, gpus, err := f.findGPUs(ctx)
	if err != nil {
		return false
	}
	chosen, err := choose(f.Devices, gpus)
	return err == nil && slices.ContainsFunc(chosen, func(gpu int) bool { return passesSelfTest(ctx, program, gpu) })
}

// givenUp holds why each of a fleet's GPUs takes no jobs.
type givenUp struct {
	mu     sync.Mutex
	gpus   int
	causes map[int]error
}

// add notes that a GPU is given up. If it was the last, add returns an unusableError with all the causes.
func (g *givenUp) add(gpu int, cause error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.causes[gpu] = cause
	if len(g.causes) < g.gpus {
		return nil
	}
	var causes []string
	for gpu, cause := range g.causes {
		causes = append(causes, fmt.Sprintf("GPU %d: %v", gpu, cause))
	}
	slices.Sort(causes)
	return unusableError{errors.New(strings.Join(causes, "; "))}
}

func (g *givenUp) remove(gpu int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.causes, gpu)
}
