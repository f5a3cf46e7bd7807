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
	OnReady func()    // if not nil, is called when the first worker takes jobs

	board     board
	announced sync.Once
}

// Run works until ctx ends, drains, and returns nil.
func (f *Fleet) Run(ctx context.Context) error {
	if f.Engine != CPU {
		err := f.runGPUs(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if _, noGPU := errors.AsType[unusable](err); !noGPU {
			return err
		}
		if f.Engine == CUDA {
			return fmt.Errorf("--engine cuda: %w", err)
		}
		f.Log.Warn("using the CPU", zap.String("cause", err.Error()))
	}
	defer f.ended(CPU, nil)
	return f.Config.Work(ctx, f.Log, nil, func(news child.Event) { f.hear(CPU, news) })
}

func labelOf(gpu int) string { return fmt.Sprint("gpu", gpu) }

// unusable is why a GPU, or every GPU, cannot be used.
type unusable struct{ error }

// runGPUs returns when no GPU is left, with an error that means nothing if ctx has ended.
func (f *Fleet) runGPUs(ctx context.Context) error {
	program, count, err := f.findGPUs(ctx)
	if err != nil {
		return unusable{err}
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
		group.Go(func() error {
			err := f.supervise(ctx, gpu, func(c child.Config) life { return f.runChild(ctx, program, c) })
			if _, ok := errors.AsType[unusable](err); !ok {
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
	return unusable{errors.New(strings.Join(causes, "; "))}
}
