package program

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/sample"
)

// Builder collects the stages of one job.
type Builder struct {
	Constants *Constants
	// The checks that the job asks for.
	Roundtrip, Checksum bool

	stages []*Stage
}

// Value is a buffer that stands for its numbers times Scale, rescaled.
type Value struct {
	Ref     device.Ref
	Scale   float64
	Rescale device.Rescale

	HalfOf  int  // as in device.Pick
	IsPower bool // it is a square or a product of spectra already, so a decade is 10 dB
}

// Begin starts a stage. points is as in Stage. A zero grid makes whole arrays its rows.
func (b *Builder) Begin(precision sample.Precision, points int, grid frames.Grid) {
	b.stages = append(b.stages, &Stage{
		Program:   &device.Program{Precision: precision, Hashed: b.Checksum},
		Grid:      grid,
		Points:    points,
		ReadsSums: len(b.stages) > 0,
	})
}

// Stages returns all the stages, in their order.
func (b *Builder) Stages() []*Stage { return b.stages }

// Stage returns the stage that is being written.
func (b *Builder) Stage() *Stage { return b.stages[len(b.stages)-1] }

// Precision returns that stage's precision.
func (b *Builder) Precision() sample.Precision { return b.Stage().Program.Precision }

// NewBuffer adds a buffer.
func (b *Builder) NewBuffer(shape device.Shape, isComplex bool) device.Ref {
	return b.Stage().Program.Buffer(shape, isComplex)
}

// Buffer returns the form of a buffer.
func (b *Builder) Buffer(r device.Ref) device.Buffer { return b.Stage().Program.Buffers[r] }

// Add appends steps.
func (b *Builder) Add(steps ...device.Step) {
	p := b.Stage().Program
	p.Steps = append(p.Steps, steps...)
}

// newInput names one more input. It returns the input's index, and a new buffer for its rows.
func (b *Builder) newInput(name string, form device.Buffer) (int, Value) {
	p := b.Stage().Program
	index := len(p.Inputs)
	p.Inputs = append(p.Inputs, name)
	return index, Value{Ref: p.Buffer(form.Shape, form.Complex), Scale: 1, Rescale: device.ByScaleOf(index)}
}

// Load reads whole arrays of an input. halfOf is as in device.Load.
func (b *Builder) Load(name string, form device.Buffer, halfOf int) Value {
	index, v := b.newInput(name, form)
	b.Add(device.Load{Dst: v.Ref, Input: index, HalfOf: halfOf})
	return v
}

// Frame reads the frames of an input that the stage's grid places. window may be nil.
func (b *Builder) Frame(name string, form device.Buffer, trend device.Trend, window *device.Constant) Value {
	index, v := b.newInput(name, form)
	grid := b.Stage().Grid
	b.Add(device.Frame{Dst: v.Ref, Input: index, Length: grid.Length, Reflect: grid.Reflect, Trend: trend, Window: window})
	return v
}

// NewOutput names one more output, and returns its index.
func (b *Builder) NewOutput(name string) int {
	p := b.Stage().Program
	p.Outputs = append(p.Outputs, name)
	return len(p.Outputs) - 1
}

// NewSum is NewOutput for an output that the next stage reads.
func (b *Builder) NewSum(name string, sum Sum) int {
	b.Stage().Sums = append(b.Stage().Sums, sum)
	return b.NewOutput(name)
}

// NewChecksumIndex returns the index for one more Checksum or CrossChecksum step.
func (b *Builder) NewChecksumIndex() int {
	p := b.Stage().Program
	p.Checksums++
	return p.Checksums - 1
}

// AddChecksum adds the check of a linear step, if the job asks for checksums. It
// fills in the index of both arguments, and returns it.
func (b *Builder) AddChecksum(step device.Checksum, check Checksum) int {
	if !b.Checksum {
		return 0
	}
	index := b.NewChecksumIndex()
	step.Index, check.Index = index, index
	b.Add(step)
	b.Stage().Checksums = append(b.Stage().Checksums, check)
	return index
}
