package op

import (
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// An average over frames is taken at three levels. A device reduces the frames of
// a launch, the engine adds up the launches of a job, and the producer adds up the
// pieces of a signal. The last two use Sum, and then the same steps after the operation.

const (
	meanAverage   = "mean"
	maxAverage    = "max"
	medianAverage = "median"
)

// Average is how the frames of a signal are combined.
var Average = param.New[string](param.Spec{
	Key: "average", Kind: param.Choice, Choices: []string{meanAverage, maxAverage, medianAverage},
	Group: spectraGroup, Placeholder: "NAME", Help: "How frames are combined",
}, nil)

// averageMerge is the Merge of an operation that takes Average.
func averageMerge(t *Task) Merge {
	switch Average.Of(t.Params) {
	case maxAverage:
		return Maximum
	case medianAverage:
		return Median
	}
	return Mean
}

// allowAverages refuses the other choices of Average.
func (t *Task) allowAverages(why string, allowed ...string) error {
	if average := Average.Of(t.Params); !slices.Contains(allowed, average) {
		return badJob("%s, so average cannot be %s; use %s", why, average, allowed[0])
	}
	return nil
}

// finishing is how the averages of some frames become the operation's own output, where that is not linear.
type finishing struct {
	terms int // the real numbers in all those averages together
	rows  int // in the output of those frames
	apply func(terms, output []float64)
}

// setAverage sets the output of an operation that averages all its frames. That of a piece is in double
// precision: it is one term of a longer average, and may be out of single precision's range.
func (t *Task) setAverage(bins int, isComplex bool) {
	t.Out = []int{bins}
	t.OutType = t.Precision.DType(isComplex)
	switch isMedian := averageMerge(t) == Median; {
	case isMedian && !t.IsPiece:
		t.InterimBytes = sample.Product(t.OutType.Size()+sample.Double.DType(isComplex).Size(), t.Grid.Count, bins)
	case !isMedian && t.IsPiece:
		t.OutType = sample.Double.DType(isComplex)
	}
}

// frameTerm is what each frame adds to an average, with the check of that sum.
type frameTerm struct {
	program.Value
	check program.Sum
}

// addAverage averages the terms over the frames, or over each group of them. An array's
// frames may take many launches, so the result is returned in a new stage.
func addAverage(t *Task, b *program.Builder, terms ...frameTerm) program.Value {
	if t.Merge == Median {
		return addMedian(t, b, terms[0].Value)
	}
	perGroup := t.Grid.Count
	if t.Group > 0 {
		perGroup = t.Group
	}
	for _, term := range terms {
		sum := term.check
		sum.Complex = b.Buffer(term.Ref).Complex
		sum.Max = t.Merge == Maximum
		step := device.Reduce{Output: b.NewSum(sum), Src: term.Ref, Scale: term.Scale, Rescale: term.Rescale, Max: sum.Max, Group: t.Group}
		if !sum.Max {
			step.Scale /= float64(perGroup)
		}
		b.Add(step)
	}

	row, rows := t.ownRow(), divideUp(t.Grid.Count, perGroup)
	run := t.finishGroups(perGroup)
	switch {
	case t.givesUnfinishedTerms():
		row = device.Buffer{Shape: device.ShapeOf(t.finish.terms)}
		run = func(sums [][]float64, result []float64) { copy(result, slices.Concat(sums...)) }
	case t.finish != nil:
		rows *= t.finish.rows
	}
	elements := rows * row.Shape.Points()
	if run != nil {
		b.Stage().Host = &program.HostStep{Result: device.Buffer{Shape: device.ShapeOf(elements), Complex: row.Complex}, Run: run}
	}
	return t.continueAverage(b, t.OutType.Precision(), elements, row)
}

// finishGroups returns the host's step after the sums, or nil if they are the result as they are.
func (t *Task) finishGroups(perGroup int) func(sums [][]float64, result []float64) {
	inLastGroup := (t.Grid.Count-1)%perGroup + 1
	lastIsShort := inLastGroup < perGroup && t.Merge == Mean
	if t.finish == nil && !lastIsShort {
		return nil
	}
	return func(sums [][]float64, result []float64) {
		terms := slices.Concat(sums...)
		if lastIsShort { // the device has divided by the frames of a whole group
			last := terms[len(terms)-t.ownRow().Reals():]
			for i := range last {
				last[i] *= float64(perGroup) / float64(inLastGroup)
			}
		}
		if t.finish == nil {
			copy(result, terms)
			return
		}
		t.finish.apply(terms, result)
	}
}

// ownRow returns the form of one row of the operation's own output.
func (t *Task) ownRow() device.Buffer {
	return device.Buffer{Shape: device.ShapeOf(t.ownBins), Complex: t.ownType.IsComplex()}
}

// continueAverage starts the stage that takes the steps after an average.
func (t *Task) continueAverage(b *program.Builder, precision sample.Precision, elements int, row device.Buffer) program.Value {
	average := b.Continue(precision, t.N[0], elements, row)
	average.IsPower = t.Quantity.IsPower
	return average
}
