package engine

import (
	"sync"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/engine/schedule"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/program"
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

// newSumOutput takes an output that has its memory in the task.
func newSumOutput(task *schedule.Task, output int, form program.Sum) *sumOutput {
	return &sumOutput{
		task:    task,
		output:  output,
		form:    form,
		totals:  device.View[float64](task.Outputs[output]),
		length:  task.WholeExtent(output).Count,
		partial: map[int]*op.Sum{},
	}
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
