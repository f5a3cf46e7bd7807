package op

import (
	"github.com/fftq/fftq/internal/op/median"
	"github.com/fftq/fftq/internal/op/program"
)

// MedianBias returns what the median of the frames is divided by. SciPy's
// bias is for noise. An amplitude is that of a steady tone, and so has none.
func (t *Task) MedianBias() float64 {
	if scaling.Of(t.Params) == amplitude {
		return 1
	}
	return median.Bias(t.Grid.Count)
}

// addMedian is addAverage for a median. No launch can reduce its frames, so they are all stored.
// A piece returns them. For a whole array, the host takes their median. That of a complex bin is the median of each part.
func addMedian(t *Task, b *program.Builder, v program.Value) program.Value {
	if t.IsPiece {
		return v
	}
	b.Store(v, program.Decibels{})
	row, bias := t.ownRow(), t.MedianBias()
	b.Stage().Host = &program.HostStep{Result: row, Run: func(outputs [][]float64, result []float64) {
		frames := outputs[0]
		column := make([]float64, t.Grid.Count)
		for i := range result {
			for frame := range column {
				column[frame] = frames[frame*len(result)+i]
			}
			middle, _ := median.Of(len(column), median.InMemory(column)) // reading memory never fails
			result[i] = middle / bias
		}
		if t.finish != nil {
			t.finish.apply(result, result)
		}
	}}
	return t.continueAverage(b, t.Precision, t.ownBins, row)
}
