package op

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// An average over frames is taken at three levels. A device reduces the frames of
// a launch, the engine adds up the launches of a job, and the producer adds up the
// pieces of a signal. The last two use Sum, and then the same steps after the operation.

const (
	meanAverage = "mean"
	maxAverage  = "max"
)

// Average is how the frames of a signal are combined.
var Average = param.New[string](param.Spec{
	Key: "average", Kind: param.Choice, Choices: []string{meanAverage, maxAverage},
	Group: spectraGroup, Placeholder: "NAME", Help: "How frames are combined",
}, nil)

// averageMerge is the Merge of an operation that takes both choices of Average.
func averageMerge(t *Task) Merge {
	if Average.Of(t.Params) == maxAverage {
		return Maximum
	}
	return Mean
}

// averagePrecision returns the precision of an average's output. That of a piece is
// double: it is one term of a longer average, and may be out of single precision's range.
func (t *Task) averagePrecision() sample.Precision {
	if t.IsPiece {
		return sample.Double
	}
	return t.Precision
}

const averageName = "average"

// addAverage averages v over the frames, with the check that sum has. An array's
// frames may take many launches, so the average is returned in a new stage.
func addAverage(t *Task, b *program.Builder, v program.Value, sum program.Sum) program.Value {
	form := b.Buffer(v.Ref)
	sum.Complex = form.Complex
	sum.Max = t.Merge == Maximum
	step := device.Reduce{Output: b.NewSum(averageName, sum), Src: v.Ref, Scale: v.Scale, Rescale: v.Rescale, Max: sum.Max}
	if !sum.Max {
		step.Scale /= float64(t.Grid.Count)
	}
	b.Add(step)
	return loadAverage(t, b, t.averagePrecision(), form)
}

func loadAverage(t *Task, b *program.Builder, precision sample.Precision, form device.Buffer) program.Value {
	b.Begin(precision, t.N[0], frames.Grid{})
	b.Stage().RowWork = float64(form.Shape.Points())
	average := b.Load(averageName, form, 0)
	average.IsPower = t.Quantity.IsPower
	return average
}

// Deferred returns the steps after the operation that must wait until all pieces
// of an average have been merged. The workers take the others, on each piece.
func (t *Task) Deferred() param.Values {
	deferred := param.Values{}
	if !t.Merge.Averages() {
		return deferred
	}
	// A power is what was averaged. A magnitude or a phase is taken of the average.
	takesValue := makesReal(t.Params) && value.Of(t.Params) != powerValue
	keys := []string{db.Key, dbFloor.Key}
	if takesValue {
		keys = append(keys, value.Key)
	}
	// Filters are linear, so they can go before a mean, but not before a maximum or a value.
	if takesValue || t.Merge == Maximum {
		keys = append(keys, filters.Key)
	}
	for _, key := range keys {
		if v, ok := t.Params[key]; ok {
			deferred[key] = v
		}
	}
	return deferred
}

// PieceOutput returns the form of what each piece of an average gives. It is in double precision.
func (t *Task) PieceOutput() device.Buffer {
	length := t.Out[0]
	if bank := filters.Of(t.Deferred()); bank != nil {
		length = bank.Shape[1]
	}
	return device.Buffer{Shape: device.ShapeOf(length), Complex: t.ownType.IsComplex()}
}

// DeferredProgram returns a program that takes the Deferred steps on the merged pieces, in double precision.
func (t *Task) DeferredProgram(constants *program.Constants) (*device.Program, error) {
	b := &program.Builder{Constants: constants}
	average := loadAverage(t, b, sample.Double, t.PieceOutput())
	err := addStepsAfter(b, average, t.Deferred())
	return b.Stage().Program, err
}
