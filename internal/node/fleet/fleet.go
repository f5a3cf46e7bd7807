// Package fleet runs this machine's workers: a child process for each GPU, or
// else one worker on the CPU in this process.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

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
	Devices []int  // the GPUs to use; by default all
	Program string // the path of fftq-cuda; by default beside this program, or on PATH
	Config  child.Config
	Log     *zap.Logger
	Stderr  io.Writer // for the children's logs
	OnReady func()    // if not nil, it is called when the first worker takes jobs

	statuses   statusTable
	firstReady sync.Once
}

// Run runs the workers. When ctx ends, it drains them and returns nil.
func (f *Fleet) Run(ctx context.Context) error {
	if f.Engine != CPU {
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
		f.Log.Warn("using the CPU", zap.String("cause", err.Error()))
	}
	defer f.statuses.recordExit(CPU, nil)
	return f.Config.Work(ctx, f.Log, nil, func(event child.Event) { f.handleEvent(CPU, event) })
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
	program, count, err := f.findGPUs(ctx)
	if err != nil {
		return unusableError{err}
	}
	devices := slices.Compact(slices.Sorted(slices.Values(f.Devices)))
	if len(devices) == 0 {
		for gpu := range count {
			devices = append(devices, gpu)
		}
	}
	if last := slices.Max(devices); last >= count {
		return fmt.Errorf("--device %d: GPUs are numbered from 0, and this machine's last is %d", last, count-1)
	}
	group, ctx := errgroup.WithContext(ctx)
	causes := make([]string, len(devices))
	for i, gpu := range devices {
		runChild := func(config child.Config) childExit {
			config.Direct = config.Direct.Nth(i)
			return f.runChild(ctx, program, config)
		}
		group.Go(func() error {
			err := f.supervise(ctx, gpu, runChild)
			if !isUnusable(err) {
				return err
			}
			causes[i] = fmt.Sprintf("GPU %d: %v", gpu, err)
			if len(devices) > 1 {
				f.Log.Error("a GPU takes no jobs", zap.Int("gpu", gpu), zap.Error(err))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return unusableError{errors.New(strings.Join(causes, "; "))}
}
