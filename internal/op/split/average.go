package split

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// Average merges the pieces of a batch's arrays, in double precision. They may come in any order.
type Average struct {
	plan *Plan
	sums map[int]*op.Sum // of the arrays that have some of their pieces, by their numbers

	cpu      device.Device
	deferred *device.Program // nil until it is first needed
}

// NewAverage returns the average for a plan that AveragesPieces.
func NewAverage(p *Plan) *Average {
	return &Average{plan: p, sums: map[int]*op.Sum{}, cpu: cpu.New()}
}

// Add takes a piece's output, which has the form of the task's PieceOutput.
func (a *Average) Add(j *Job, output []byte) {
	t := a.plan.Task
	sum := a.sums[j.FirstArray]
	if sum == nil {
		sum = &op.Sum{Max: t.Merge == op.Maximum}
		a.sums[j.FirstArray] = sum
	}
	weight := float64(j.Span.Count) / float64(t.Grid.Count)
	if sum.Max {
		weight = 1
	}
	values := device.View[float64](output)
	term := make([]float64, len(values))
	for i, v := range values {
		term[i] = weight * v
	}
	sum.Add(j.First%a.plan.Pieces(), 0, term)
}

// Finish returns the output of an array that has all its pieces, and whether its values are finite.
// It takes the steps that had to wait for the average as a worker does: as a program, on the CPU device.
func (a *Average) Finish(array int) (output []byte, finite bool, err error) {
	t, form := a.plan.Task, a.plan.Task.PieceOutput()
	merged := make([]float64, form.Reals())
	a.sums[array].Total(merged)
	delete(a.sums, array)

	if a.deferred == nil {
		deferred, err := t.DeferredProgram(program.NewConstants(a.cpu))
		if err != nil {
			return nil, false, err
		}
		a.deferred = deferred
	}
	input := device.Packed(device.Bytes(merged), sample.Double.DType(form.Complex), form.Shape)
	values := make([]float64, t.OutBytes()/t.OutType.Part().Size())
	if _, err := a.cpu.Run(program.OneArray(a.deferred, input, device.Bytes(values))); err != nil {
		return nil, false, err
	}

	rounded := sample.Array{DType: t.OutType.Part(), Data: sample.Encode(values, t.OutType.Precision())}
	for i := range values {
		if !device.Finite(real(rounded.At(i))) {
			return rounded.Data, false, nil
		}
	}
	return rounded.Data, true, nil
}
