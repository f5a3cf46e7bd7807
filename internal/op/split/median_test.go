package split

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/frames"
)

func TestSpoolGivesTheSameMediansWithAnyMemory(t *testing.T) {
	const columns, count, framesPerPiece = 5, 102, 20
	random := rand.New(rand.NewPCG(3, 9))
	values := make([]float32, count*columns)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	var want []float64
	for column := range columns {
		var sorted []float64
		for frame := range count {
			sorted = append(sorted, float64(values[frame*columns+column]))
		}
		slices.Sort(sorted)
		want = append(want, (sorted[count/2-1]+sorted[count/2])/2)
	}

	plan := Restore(&op.Task{Arrays: 1, Grid: frames.Grid{Count: count}}, 1, framesPerPiece)
	// These hold no whole column, two columns, and all of them.
	for _, memoryBytes := range []int{8, 2 * 8 * count, 1 << 20} {
		file, err := strided.Scratch()
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		s := &spool{file: file, plan: plan, columns: columns, size: 4, memoryBytes: memoryBytes}
		for _, unit := range random.Perm(plan.Units()) {
			at := plan.pieceAt(unit)
			if err := s.write(at, device.Bytes(values[at.firstFrame*columns:][:at.frames*columns])); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := s.medians(); err != nil || !slices.Equal(got, want) {
			t.Errorf("with %d bytes: got %v, %v; want %v", memoryBytes, got, err, want)
		}
	}
}
