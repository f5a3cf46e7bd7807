package op

import "github.com/fftq/fftq/internal/sample"

// rowWork is what a CPU spends on a frame or an array apart from its arithmetic, mostly on
// judging its checks. It outweighs a transform of under a hundred points.
const rowWork = 2000

// Work estimates all that one array costs a CPU, in units of N log₂ N: the operation, its
// rows, and a filter bank after it. BenchmarkWork in package split times the unit.
func (t *Task) Work() float64 {
	rows := 1
	if t.N != nil { // the other operations take their frames in large blocks
		rows = max(1, t.Grid.Count)
	}
	return t.Op.Work(t) + float64(rows)*rowWork + t.bankWork()
}

// bankWork counts the real multiplications of the step filters or bands.
func (t *Task) bankWork() float64 {
	var bins int
	switch {
	case Bands.In(t.Params):
		bins = t.ownBins
	case filters.In(t.Params):
		bins = filters.Of(t.Params).Shape[1]
	}
	reals := realsIn(t.OutType.IsComplex())
	return float64(sample.Product(reals, t.Out...)) * float64(bins*reals)
}
