package engine

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// MinMemoryBytes is the least limit that is of use, beside what a GPU takes.
const MinMemoryBytes = 256 << 20

// memoryShares is how a limit on host memory is divided.
type memoryShares struct {
	constants, plans int // the most that each cache keeps once a job has ended
	spare            int // for the launches that a job runs beside its first
	jobs             int
	lent             int // the shares above that a job may have too, if it runs alone
}

// divideMemory divides a limit, of which 0 is none.
func divideMemory(limit int) memoryShares {
	if limit == 0 {
		return memoryShares{constants: math.MaxInt, plans: math.MaxInt, jobs: math.MaxInt}
	}
	const processBytes = 40 << 20 // the program, the runtime and the connections
	s := memoryShares{constants: min(limit/16, 1<<30), plans: min(limit/32, 512<<20), spare: limit / 8}
	garbage := min(limit/16, 512<<20)
	s.jobs = max(limit-processBytes-garbage-s.constants-s.plans-s.spare, limit/4)
	s.lent = s.constants + s.plans + s.spare
	return s
}

// MemoryForJobs returns what Options.MemoryBytes leaves for the jobs: for their messages and inputs, and for their Memory.
func (e *Engine) MemoryForJobs() int { return e.memory.jobs }

// ExtraMemoryAlone returns how much more than MemoryForJobs a job may need in RunAlone.
func (e *Engine) ExtraMemoryAlone() int { return e.memory.lent }

// Memory returns an upper bound on the host memory that Run needs for a job, with its output and without its inputs.
// It holds on a GPU too, since any array may go to the CPU.
func (e *Engine) Memory(sizes *schema.Sizes) int {
	if sizes.Arrays == 0 {
		return 0
	}
	return e.estimate(op.TaskOf(sizes)).job
}

// estimate is a job's host memory, in bytes.
type estimate struct {
	job    int // with one launch at a time
	launch int // for each further one
	arrays int // the part of job that grows with its arrays
}

func (e *Engine) estimate(task *op.Task) estimate {
	f := task.Footprint()
	launch := e.launchBytes(task, &f)
	var planning, weights int
	if f.Transforms {
		// A real row may take either kind of plan.
		plan := cpu.PlanMemory(f.Row, task.Precision)
		if !task.Op.IsTransform {
			other := cpu.PlanMemory(device.Buffer{Shape: f.Row.Shape, Complex: !f.Row.Complex}, task.Precision)
			plan.Tables += other.Tables
			plan.Scratch = max(plan.Scratch, other.Scratch)
			plan.Planning = max(plan.Planning, other.Planning)
		}
		launch += plan.Tables + plan.Scratch
		planning = plan.Planning
	}
	if f.NeedsWeights {
		plan := cpu.PlanMemory(device.Buffer{Shape: f.Row.Shape, Complex: true}, sample.Double)
		buffers := 2 * sample.Complex128.Size() * f.Row.Shape.Points()
		weights = buffers + plan.Tables + plan.Scratch + plan.Planning
	}

	const bookkeeping, rounding = 32 << 10, 1.05
	arrays := sample.Product(task.Arrays, task.OutBytes()+task.MetricBytes()+f.ArrayBytes)
	working := max(weights, launch+planning+f.HostStepBytes)
	// Floats cannot wrap round, whatever sizes a job declares.
	total := bookkeeping + rounding*(float64(arrays)+float64(f.ConstantBytes)+float64(working))
	return estimate{job: int(min(total, math.MaxInt/4)), launch: launch, arrays: arrays}
}

// launchBytes bounds one launch's buffers, its measurements and the outputs of its own.
func (e *Engine) launchBytes(task *op.Task, f *op.Footprint) int {
	const (
		bytesPerRow   = 384 // its measurements and its verdict
		leastRowBytes = 112 // that a row counts for when a launch is sized
		summing       = 4   // how many times larger the CPU's launches are for a sum
	)
	reals := f.Row.Reals() + 2*f.Row.Shape[0]*f.Row.Shape[1] // a half spectrum has one more bin in each line
	rowBytes := reals * task.Precision.Real().Size()
	asDoubles := reals * sample.Float64.Size() // for a frame, or for a row that must be scaled
	gathered := f.Row.Shape[2] * task.Input.DType.Size()
	workspace := f.Buffers*rowBytes + (1+len(task.Paired))*(asDoubles+gathered)

	moved := max(e.main.Info().LaunchBytes, summing*e.host.Info().LaunchBytes)
	allRows := sample.Product(task.Arrays, f.Rows)
	rows := min(allRows, max(1, moved/max(leastRowBytes, rowBytes/6)))
	outputs := 0
	if f.Rows > 1 || f.Buffers > 3 { // terms of sums, and the rows that the check of a phase reads
		outputs = min(rows*2*asDoubles, moved+2*asDoubles)
	}
	return workspace + rows*bytesPerRow + outputs
}

// clearCaches drops all that earlier jobs have left in the caches.
func (e *Engine) clearCaches() {
	e.constants.Trim(0)
	if e.hostPlans != nil {
		e.hostPlans.ClearPlans()
	}
}

// trimCaches drops what a large job has left in the caches beyond their shares.
func (e *Engine) trimCaches() {
	e.constants.Trim(e.memory.constants)
	if e.hostPlans != nil {
		e.hostPlans.TrimPlans()
	}
}
