package split_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/sample"
)

type averageGiven struct {
	Batch          batch       `json:"batch"` // of one array
	FramesPerPiece int         `json:"frames_per_piece"`
	Pieces         [][]float64 `json:"pieces"` // their outputs; a complex number is two values
}

type averageWant struct {
	Task   taskRecord `json:"task"`
	Output string     `json:"output"` // its little-endian bytes, in hexadecimal
	Finite bool       `json:"finite"`
}

func TestAveragesMatchTheFixtures(t *testing.T) {
	checkFixtures(t, "averages.json", func(t *testing.T, given averageGiven) averageWant {
		plan := split.Restore(given.Batch.task(t), 1, given.FramesPerPiece)
		if plan.Units() != len(given.Pieces) {
			t.Fatalf("the case has %d pieces, and its plan has %d", len(given.Pieces), plan.Units())
		}
		random := rand.New(rand.NewPCG(2, 9))
		output, finite := average(t, plan, given.Pieces, random.Perm(plan.Units()))
		for range 20 {
			order := random.Perm(plan.Units())
			if again, _ := average(t, plan, given.Pieces, order); !bytes.Equal(again, output) {
				t.Fatalf("the order %v gives %x, and another gives %x", order, again, output)
			}
		}
		if finite {
			checkAgainstPlainLoop(t, plan, given.Pieces, output)
		}
		return averageWant{Task: recordTask(plan.Task), Output: hex.EncodeToString(output), Finite: finite}
	})
}

// average merges the pieces of one array, which arrive in the given order.
func average(t *testing.T, plan *split.Plan, pieces [][]float64, order []int) (output []byte, finite bool) {
	t.Helper()
	merger := split.NewMerger(plan)
	defer merger.Close()
	for i, piece := range order {
		job := plan.JobAt(piece)
		merged, err := merger.Add(&job, sample.Encode(pieces[piece], sample.Double))
		if isLast := i == len(order)-1; err != nil || isLast != (merged != nil) {
			t.Fatalf("piece %d of %d gives %v, %v", i+1, len(order), merged, err)
		}
		if merged != nil {
			output, finite = merged.Output.Data, !merged.Overflowed
		}
	}
	return output, finite
}

// checkAgainstPlainLoop checks that the output is the weighted mean or the maximum, but for rounding.
func checkAgainstPlainLoop(t *testing.T, plan *split.Plan, pieces [][]float64, output []byte) {
	t.Helper()
	task := plan.Task
	values := sample.Array{DType: task.OutType.Part(), Data: output}
	for i := range pieces[0] {
		var want, largest float64
		for number, piece := range pieces {
			frames := plan.JobAt(number).Span.Count
			want += piece[i] * float64(frames) / float64(task.Grid.Count)
			largest = max(largest, math.Abs(piece[i]))
		}
		if task.Merge == op.Maximum {
			want = largest
		}
		tolerance := 4 * task.Precision.Epsilon() * largest
		if got := real(values.At(i)); !(math.Abs(got-want) <= tolerance) {
			t.Errorf("value %d is %v, and not %v", i, got, want)
		}
	}
}
