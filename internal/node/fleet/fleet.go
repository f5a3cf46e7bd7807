// Package fleet runs this machine's workers: a child process for each GPU, or
// else one worker on the CPU in this process.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/internal/node/child"
)

// The choices of engine.
const (
	Auto = "auto"
	CUDA = "cuda"
	CPU  = "cpu"
)

// Fleet is the workers of one machine.
type Fleet struct {
	Engine  string
	Devices []string // the GPUs to use, each as CheckDevice allows; by default all
	Program string   // the path of fftq-cuda; by default beside this program, or on PATH
	Config  child.Config
	Log     *zap.Logger
	Stderr  io.Writer // for the children's logs
	OnReady func()    // if not nil, it is called when the first worker takes jobs
	// OnChoice, if not nil, is called before workers start: with the number of GPUs, or with 0 and why no GPU can be used.
	OnChoice func(gpus int, cause error)
	// OnFallback, if not nil, is told why no GPU can be used, in place of the log.
	OnFallback func(cause error)
	// RetryPause is how long a GPU that was given up waits for its first new try. Default one minute.
	RetryPause time.Duration

	statuses   statusTable
	budgets    sync.Map // by GPU, the launch budget that its watchdog has left it
	firstReady sync.Once
}

// Run runs the workers. When ctx ends, it drains them and returns nil.
func (f *Fleet) Run(ctx context.Context) error {
	child.LimitThreads(f.Config.Limits.Threads)
	if f.Engine == CPU {
		return f.runCPU(ctx)
	}
	pauses := f.newRetryPauses()
	for {
		err := f.runGPUs(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if !isUnusable(err) {
			return err
		}
		if f.Engine == CUDA {
			return fmt.Errorf("--engine cuda: %w", err)
		}
		if f.OnFallback != nil {
			f.OnFallback(err)
		} else {
			f.Log.Warn("using the CPU", zap.String("cause", err.Error()))
		}
		f.reportChoice(0, err)
		if err := f.runCPUUntilAGPUWorks(ctx, pauses); err != nil || ctx.Err() != nil {
			return err
		}
		f.statuses.forget(CPU)
	}
}

func (f *Fleet) runCPU(ctx context.Context) error {
	defer f.statuses.recordExit(CPU, nil)
	return f.Config.Work(ctx, f.Log, nil, func(event child.Event) { f.handleEvent(CPU, event) })
}

// runCPUUntilAGPUWorks drains the CPU's worker once a GPU passes its self-test. They would need the same port and memory.
func (f *Fleet) runCPUUntilAGPUWorks(ctx context.Context, pauses *retryPauses) error {
	ctx, drain := context.WithCancel(ctx)
	var trying sync.WaitGroup
	defer trying.Wait()
	defer drain()
	trying.Go(func() {
		if pauses.await(ctx, func() bool { return f.someGPUWorks(ctx) }) {
			f.Log.Info("a GPU passes its self-test; leaving the CPU")
			drain()
		}
	})
	return f.runCPU(ctx)
}

// handleEvent takes an event from the worker of the device with that label.
func (f *Fleet) handleEvent(label string, event child.Event) {
	f.statuses.recordEvent(label, event)
	if event.Ready != nil && f.OnReady != nil {
		f.firstReady.Do(f.OnReady)
	}
}

func gpuLabel(gpu int) string { return fmt.Sprint("gpu", gpu) }

// unusableError says why a GPU, or every GPU, cannot be used. Other devices may still work.
type unusableError struct{ error }

func isUnusable(err error) bool {
	_, ok := errors.AsType[unusableError](err)
	return ok
}

// runGPUs supervises a child on each GPU, and returns when none is left.
// If ctx has ended, the caller must ignore the error.
func (f *Fleet) runGPUs(ctx context.Context) error {
	program, gpus, err := f.findGPUs(ctx)
	if err != nil {
		return unusableError{err}
	}
	chosen, err := choose(f.Devices, gpus)
	if err != nil {
		return err
	}
	f.reportChoice(len(chosen), nil)
	group, ctx := errgroup.WithContext(ctx)
	lost := &givenUp{gpus: len(chosen), causes: map[int]error{}}
	for i, gpu := range chosen {
		runChild := func(config child.Config) childExit {
			config.Direct = config.Direct.Nth(i)
			config.Workers = len(chosen)
			return f.runChild(ctx, program, config)
		}
		group.Go(func() error { return f.keepGPU(ctx, program, gpu, runChild, lost) })
	}
	return group.Wait()
}

// keepGPU supervises a GPU. If that is given up while others work, it is tried again until it passes its self-test.
func (f *Fleet) keepGPU(ctx context.Context, program string, gpu int, runChild func(child.Config) childExit, lost *givenUp) error {
	pauses := f.newRetryPauses()
	for {
		err := f.supervise(ctx, gpu, runChild)
		if !isUnusable(err) {
			return err
		}
		if lost.gpus > 1 {
			f.Log.Error("a GPU takes no jobs", zap.Int("gpu", gpu), zap.Error(err))
		}
		if err := lost.add(gpu, err); err != nil {
			return err
		}
		if !pauses.await(ctx, func() bool { return passesSelfTest(ctx, program, gpu) }) {
			return nil
		}
		lost.remove(gpu)
		f.statuses.recordRestart(gpuLabel(gpu))
		f.Log.Info("a GPU passes its self-test; starting its worker again", zap.Int("gpu", gpu))
	}
}
