package op

import (
	"github.com/fftq/fftq/internal/op/median"
	"github.com/fftq/fftq/internal/op/program"
)

// addMedian is addAverage for a median. No launch can reduce its frames, so they are all stored.
// A piece returns them. For a whole array, the host takes their median. That of a complex bin is the median of each part.
func addMedian(t *Task, b *program.Builder, v program.Value) program.Value {
	if t.IsPiece {
		return v
	}
	b.Store(v, program.Decibels{})
	row, bias := t.ownRow(), median.Bias(t.Grid.Count)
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
