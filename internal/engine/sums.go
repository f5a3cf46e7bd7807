package engine

import (
	"sync"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/engine/schedule"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// sumOutput adds up one output of a stage over the launches of each array.
// A launch of whole arrays writes their totals by itself.
type sumOutput struct {
	task   *schedule.Task
	output int // its index in the program
	form   program.Sum

	totals []float64 // of all arrays
	length int       // of one array's

	mu      sync.Mutex
	partial map[int]*op.Sum // by array
}

func newSumOutput(task *schedule.Task, output int, form program.Sum, arrays int) *sumOutput {
	length := task.WholeExtent(output).Count
	return &sumOutput{
		task:    task,
		output:  output,
		form:    form,
		totals:  make([]float64, arrays*length),
		length:  length,
		partial: map[int]*op.Sum{},
	}
}

// source returns the totals as the next stage reads them.
func (s *sumOutput) source() device.Source {
	dtype := sample.Double.DType(s.form.Complex)
	elements := s.length * sample.Float64.Size() / dtype.Size()
	return device.Packed(device.Bytes(s.totals), dtype, device.ShapeOf(elements))
}

func (s *sumOutput) add(firstRow int, l *device.Launch) {
	rows := s.task.RowsPerArray()
	if l.Frames.RowsPerArray() == rows {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	array := firstRow / rows
	sum := s.partial[array]
	if sum == nil {
		sum = &op.Sum{Max: s.form.Max}
		s.partial[array] = sum
	}
	// Launches of a fixed size are numbered by their place. Others are added as they come.
	number := sum.Terms()
	if s.task.FixedRows > 0 {
		number = l.Frames.Position / s.task.FixedRows
	}
	extent := l.Program.Writer(s.output).Extent(l.Program, l.Frames)
	sum.Add(number, extent.First, device.View[float64](l.Outputs[s.output]))
}

// finish writes the totals of the arrays that took several launches. No launch may be under way.
func (s *sumOutput) finish() {
	for array, sum := range s.partial {
		sum.Total(s.totals[array*s.length:][:s.length])
	}
	clear(s.partial)
}
