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
	// Gain, if not 0, is what every sample of the job's inputs is multiplied by.
	Gain float64

	stages   []*Stage
	measured map[device.Ref]Measurement // of the present stage's buffers
}

// Value is a buffer that stands for its numbers times Scale, rescaled.
type Value struct {
	Ref     device.Ref
	Scale   float64
	Rescale device.Rescale

	HalfOf  int  // as in device.Pick
	IsPower bool // it is a square or a product of spectra already, so a decade is 10 dB
}

// Begin starts a stage. points is as in Checks. A zero grid makes whole arrays its rows.
// The stage has one output from the start, for Store or for the first NewSum.
func (b *Builder) Begin(precision sample.Precision, points int, grid frames.Grid) {
	b.stages = append(b.stages, &Stage{
		Program: &device.Program{Precision: precision, Outputs: []string{Output}, Hashed: b.Checksum},
		Grid:    grid,
		Checks:  Checks{Points: points},
	})
	b.measured = map[device.Ref]Measurement{}
}

// Continue starts a stage that reads the interim values of the one before. An array has so many
// elements of them, which it reads as rows of the given form. The last row is padded with zeros.
func (b *Builder) Continue(precision sample.Precision, points, elements int, row device.Buffer) Value {
	length := row.Shape.Points()
	b.Begin(precision, points, frames.Grid{Hop: length, Length: length, Count: (elements + length - 1) / length, Samples: elements})
	b.Stage().ReadsInterim = true
	b.Stage().RowWork = float64(length)
	return b.Frame(Interim, row, device.NoTrend, nil)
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
	v := Value{Ref: p.Buffer(form.Shape, form.Complex), Scale: 1, Rescale: device.ByScaleOf(index)}
	if b.Gain != 0 && name != Interim {
		v.Scale = b.Gain
	}
	return index, v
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

// NewSum returns the index of an output to which several launches contribute.
func (b *Builder) NewSum(sum Sum) int {
	stage := b.Stage()
	stage.Sums = append(stage.Sums, sum)
	if len(stage.Sums) == 1 {
		return 0
	}
	return b.NewOutput("sum")
}
