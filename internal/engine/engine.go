// Package engine turns a job into a checked result. It has the job's operation
// write its stages, runs each on a device through package schedule, and has
// package verify judge every array. It knows nothing of NATS, and no operation by name.
package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/device/hostmem"
	"github.com/fftq/fftq/internal/device/simd"
	"github.com/fftq/fftq/internal/engine/schedule"
	"github.com/fftq/fftq/internal/engine/verify"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/schema"
)

// Options are an engine's settings. A zero field takes its default.
type Options struct {
	// Budget is the time that a launch aims to stay under: by default 50 ms
	// under a watchdog and 500 ms elsewhere.
	Budget time.Duration
	// Watchdog is the hard limit on a launch: by default 2 s on a device that
	// reports a watchdog, and otherwise none.
	Watchdog    time.Duration
	MaxJobBytes int
	Now         func() time.Time

	// Duty, if between 0 and 1, is the largest share of time for which a device is busy. The host's checks count for a CPU.
	Duty float64
	// MemoryBytes, if not 0, bounds the process's host memory, if the caller keeps its jobs within MemoryForJobs.
	MemoryBytes int
	// Meter, if not nil, measures the main device.
	Meter *Meter
}

// NewHost returns the CPU device for an engine with these options. threads, if not 0, is its most lanes.
func NewHost(o Options, threads int) *cpu.Device {
	return cpu.NewWithin(cpu.Options{Lanes: threads, PlanBytes: divideMemory(o.MemoryBytes).plans})
}

// Engine runs jobs, any number at a time.
type Engine struct {
	main        *schedule.Launcher
	host        *schedule.Launcher // takes the arrays that main cannot
	hostPlans   *cpu.Device        // nil if host is another device
	constants   *program.Constants
	memory      memoryShares
	maxJobBytes int
	level       simd.Level // of the checks on the host
}

// New returns an engine that computes on main. host is the CPU device, which main may be too.
func New(main, host device.Device, o Options) *Engine {
	if o.Now == nil {
		o.Now = time.Now
	}
	e := &Engine{
		memory:      divideMemory(o.MemoryBytes),
		maxJobBytes: cmp.Or(o.MaxJobBytes, schema.DefaultMaxJobBytes),
		level:       simd.Chosen(),
	}
	e.constants = program.NewConstantsWithin(host, e.memory.constants)
	e.hostPlans, _ = host.(*cpu.Device)

	launching := schedule.Options{Budget: o.Budget, Now: o.Now}
	if o.Duty < 1 {
		launching.Duty = o.Duty
	}
	if e.memory.spare > 0 {
		launching.SpareMemory = semaphore.NewWeighted(int64(e.memory.spare))
	}
	if main != host {
		e.host = schedule.NewLauncher(host, launching)
		launching.Watchdog = o.Watchdog
		launching.Fallback = e.host
	}
	launching.Meter = o.Meter
	e.main = schedule.NewLauncher(main, launching)
	if main == host {
		e.host = e.main
	}
	return e
}

// Info describes the device as the engine uses it.
func (e *Engine) Info() device.Info { return e.main.Info() }

// Limits returns the launch budget and the hard limit, which is 0 if there is none.
func (e *Engine) Limits() (budget, watchdog time.Duration) { return e.main.Limits() }

// Validate checks the job against the format and this engine's limit.
func (e *Engine) Validate(job *schema.Job) (schema.Sizes, error) { return job.Validate(e.maxJobBytes) }

// Run computes the job, with its output in buf if that is large enough. It takes turns
// with other jobs by the context's account, and stops between launches when ctx ends.
// It may write to all of buf's capacity. Once it has returned, it uses neither buf nor the job's samples.
//
// An error that is a *schema.Error is the job's answer. Any other, which is
// ctx's or a device.ErrFault, means that the job must be done elsewhere.
func (e *Engine) Run(ctx context.Context, job *schema.Job, buf []byte) (*schema.Result, error) {
	return e.run(ctx, job, buf, false)
}

// RunAlone is Run for a job that needs ExtraMemoryAlone. No other job may run meanwhile.
// It frees that memory by clearing the caches, and by running one launch at a time.
func (e *Engine) RunAlone(ctx context.Context, job *schema.Job, buf []byte) (*schema.Result, error) {
	e.clearCaches()
	return e.run(ctx, job, buf, true)
}

func (e *Engine) run(ctx context.Context, job *schema.Job, buf []byte, isAlone bool) (*schema.Result, error) {
	sizes, err := e.Validate(job)
	if err != nil {
		return nil, err
	}
	var needs estimate
	if sizes.Arrays > 0 && e.memory.spare > 0 {
		needs = e.estimate(op.TaskOf(sizes))
		hostmem.MakeRoom(needs.job)
	}
	if isAlone {
		needs.launch = math.MaxInt // so no further launch finds the spare memory
	}
	if needs.job > e.memory.plans {
		defer e.trimCaches()
	}
	outBytes := sizes.Arrays * sizes.OutBytes
	result := &schema.Result{
		Status:  schema.OK,
		Output:  schema.Array{DType: sizes.OutType, Shape: sizes.OutShape(), Data: slices.Grow(buf[:0], outBytes)[:outBytes]},
		Metrics: verify.NewMetrics(sizes.Arrays, sizes.Verify),
	}
	counters := schedule.NewCounters(e.Info())
	if sizes.Arrays > 0 {
		if err := e.compute(ctx, job, op.TaskOf(sizes), needs, result, counters); err != nil {
			return nil, classify(ctx, err)
		}
	}
	if task := op.TaskOf(sizes); task.Peaks != nil {
		if err := e.findPeaks(ctx, task, result); err != nil {
			return nil, classify(ctx, err)
		}
	}
	result.Run = counters.Run()
	if slices.ContainsFunc(result.Metrics.Status, func(s schema.ArrayStatus) bool { return s != schema.ArrayOK }) {
		result.Status = schema.Flagged
	}
	return result, nil
}

// findPeaks replaces the result's output by the table of its peaks.
func (e *Engine) findPeaks(ctx context.Context, task *op.Task, result *schema.Result) (err error) {
	var table peaks.Table
	stopped := e.host.Work(ctx, func() { table, err = task.FindPeaks(result.Output.Data) })
	if err := cmp.Or(stopped, err); err != nil {
		return err
	}
	result.Output = schema.Array{DType: schema.Float64, Shape: table.Shape(), Data: table.Bytes()}
	return nil
}

// classify turns an error into the job's answer, unless the job must be done elsewhere.
func classify(ctx context.Context, err error) error {
	if errors.Is(err, device.ErrFault) || ctx.Err() != nil {
		return err
	}
	if refusal, ok := errors.AsType[*op.Error](err); ok {
		return &schema.Error{Code: schema.Code(refusal.Code), Message: refusal.Message}
	}
	return &schema.Error{Code: schema.DeviceError, Message: err.Error()}
}

// compute runs every array. It then runs those again that a passing fault may have spoiled.
func (e *Engine) compute(ctx context.Context, job *schema.Job, task *op.Task, needs estimate, result *schema.Result, counters *schedule.Counters) error {
	var stages []*program.Stage
	var err error
	stopped := e.host.Work(ctx, func() { stages, err = task.Stages(e.constants) })
	if err := cmp.Or(stopped, err); err != nil {
		return err
	}
	hostmem.MakeRoom(needs.arrays)
	p := e.newPipeline(stages, inputsOf(job, task), job.Tolerance, result)
	for _, s := range p.stages {
		s.task.LaunchMemory = needs.launch
	}
	if err := p.run(ctx, 0, task.Arrays, counters); err != nil {
		return err
	}
	status := result.Metrics.Status
	for first := 0; first < len(status); first++ {
		end := first
		for end < len(status) && (status[end] == schema.OverTolerance || status[end] == schema.Overflowed) {
			end++
		}
		if end == first {
			continue
		}
		verify.ResetMetrics(&result.Metrics, first, end)
		if err := p.run(ctx, first, end, counters); err != nil {
			return err
		}
		first = end
	}
	return nil
}
