// Package program helps an operation to write itself for a device. The result is
// a list of stages. Each is a device's program, with a description of its checks
// that package verify carries out.
package program

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
)

// The names of a job's main input and of its output.
const (
	Input  = "input"
	Output = "output"
)

// Stage is a program that runs over all rows before the next stage begins. The
// last stage stores the job's Output. An earlier one gives Sums, which the next reads by their names.
type Stage struct {
	Program *device.Program
	Grid    frames.Grid // zero if the rows are whole arrays
	RowWork float64     // for one row, in units of N log₂ N
	Sums    []Sum       // by output; nil in the last stage
	// ReadsSums says that the inputs are an earlier stage's. A NaN or an Inf in them is then an overflow.
	ReadsSums bool

	// Points is the length of the transform, or of the sum, that sets the default tolerance.
	Points     int
	Roundtrips []int // for each Compare step, the input whose rows it measures
	Checksums  []Checksum
	EndToEnd   *EndToEnd
}

// OnlyRounds reports whether the stage does no more than round sums to the output's precision.
func (s *Stage) OnlyRounds() bool {
	steps := s.Program.Steps
	store, isStore := steps[len(steps)-1].(device.Store)
	return s.ReadsSums && len(steps) == 2 && isStore && store.Decibels == 0
}

// A linear step X = Fx is checked with weights w: w·X must equal (Fᵀw)·x.

// Checksum is the check of a linear step whose output is summed on the device.
type Checksum struct {
	Index int // of its device.Checksum step
	// Host, if not nil, sums the step's input from the job's own bytes. Otherwise the device sums that too.
	Host *HostSum
	// Gain, if not 0, bounds ‖X‖/‖x‖. A product's output can cancel, so its error is measured against that bound.
	Gain float64
}

// HostSum is a weighted sum over an array of the main input, read as a device.Load reads it.
type HostSum struct {
	Shape   device.Shape
	HalfOf  int
	Weights []float64
}

// EndToEnd is a checksum whose two sums are taken on the host, from the job's
// bytes and from the result's. So it also covers the layout and both copies.
type EndToEnd struct {
	In         HostSum
	OutWeights []float64
	Scale      float64 // the operation's norm, which the weights leave out
}

// Sum is an output to which several launches contribute, in double precision.
type Sum struct {
	Complex bool
	Max     bool // it is a maximum over the launches

	// At most one of these checks is set.
	Parseval *Parseval
	Cross    *CrossSum
}

// Parseval checks a sum or a maximum of power spectra against the energy of their frames.
type Parseval struct {
	Checksum int // the index of the step that measured the frames' energy
	Points   int // in a frame's transform
}

// CrossSum checks a sum of cross spectra. Its dot product with Weights must be what a CrossChecksum step found.
type CrossSum struct {
	Checksum int       // the index of that step
	Weights  []float64 // a complex number for each bin
}
