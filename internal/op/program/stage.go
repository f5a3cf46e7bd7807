// Package program helps an operation to write itself for a device. The result is
// a list of stages. Each is a device's program, with a description of its checks
// that package verify carries out.
package program

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
)

// The names of a job's main input, of its output, and of what one stage hands to the next.
const (
	Input   = "input"
	Output  = "output"
	Interim = "interim"
)

// Stage is a program that runs over all rows before the next stage begins. The last
// stage stores the job's Output. An earlier one gives the Interim values that the next reads.
// Those are what its Host step makes of its outputs, or else its one sum.
type Stage struct {
	Program *device.Program
	Grid    frames.Grid // zero if the rows are whole arrays
	RowWork float64     // for one row, in units of N log₂ N
	Sums    []Sum       // by output; nil if the stage stores each row
	Host    *HostStep
	// ReadsInterim says that the input is an earlier stage's. A NaN or an Inf in it is then an overflow.
	ReadsInterim bool

	Checks
}

// HostStep is arithmetic that takes all of an array's rows at once, such as a median, and so is no step of a device.
type HostStep struct {
	Result device.Buffer // the form of one array's result, which is in double precision
	// Run gets one array's share of each of the stage's outputs, as real numbers. Calls may overlap.
	Run func(outputs [][]float64, result []float64)
}

// OnlyRounds reports whether the stage does no more than round interim values to the output's precision.
func (s *Stage) OnlyRounds() bool {
	steps := s.Program.Steps
	store, isStore := steps[len(steps)-1].(device.Store)
	return s.ReadsInterim && len(steps) == 2 && isStore && store.Decibels == 0
}
