package program

import "github.com/fftq/fftq/internal/device"

// Checks describes how a stage's rows are judged. Together they lead from the input's bytes to the output's.
type Checks struct {
	// Points is the length of the transform, or of the sum, that sets the default tolerance.
	Points     int
	Roundtrips []int // for each Compare step, the input whose rows it measures
	EndToEnd   *EndToEnd

	Frames    []FrameCheck
	Checksums []Checksum
	Values    []ValueCheck
	Phase     *PhaseCheck
	Store     *StoreCheck
}

// Measurement is a device.Checksum step that sums one buffer. It gives Σ weight·x and the energy Σ |x|².
type Measurement struct {
	Index   int
	Weights *device.Constant
}

// FrameCheck is the check of a Frame step. The host works out from the input's samples what the frame's Measurement must be.
type FrameCheck struct {
	Input int // its index in the program
	Index int // of the Measurement
	*FrameWeights
}

// A linear step X = Fx is checked with weights w: w·X must equal (Fᵀw)·x.

// Checksum is the check of a linear step whose output is summed on the device.
type Checksum struct {
	Index int // of its device.Checksum step. That sums the step's input too, unless one of the next two is set.
	// In is a separate step that sums the input.
	In *Measurement
	// Host sums the input from the job's own bytes.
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

// ValueCheck is the check of a step that gives products, powers or magnitudes.
// A CrossChecksum of its sources predicts the weighted sum of the products, the powers, or the squared magnitudes.
type ValueCheck struct {
	Want, Got int // the indexes of the prediction and of that sum
	Elements  int // in a row
	// Magnitudes, if the step gives those, is their own sum. It checks their signs, which squaring hides.
	Magnitudes *Measurement
}

// PhaseCheck is the check of a phase. No sum predicts one, so the stage has two
// more outputs, with the rows before and after the step. The host compares those.
type PhaseCheck struct {
	Src, Dst  int // the indexes of the outputs
	IsComplex bool
}

// StoreCheck is the check of the stage's first output. The host undoes its scale
// and its decibels, and must then find the sum that the device measured before it stored the row.
type StoreCheck struct {
	Measurement
	Signed bool // the row may have negative values, which have no decibels
}

// Sum is an output to which several launches contribute, in double precision.
type Sum struct {
	Complex bool
	Max     bool // it is a maximum over the launches

	// At most one of these checks is set.
	Parseval *Parseval
	Cross    *CrossSum
	Overlap  *OverlapSum
}

// Parseval checks a sum or a maximum of power spectra against the energy of their frames.
type Parseval struct {
	Index  int // of the frames' Measurement
	Points int // in a frame's transform
	// Powers measures the frames' power spectra, for a maximum. Their energies tell it from a sum.
	Powers *Measurement
}

// CrossSum checks a sum of cross spectra. Its dot product with Weights must be what a CrossChecksum step found.
type CrossSum struct {
	Checksum int       // the index of that step
	Weights  []float64 // a complex number for each bin
}

// OverlapSum checks an overlap-add against its frames' Measurement. That has the weights of OverlapWeights.
type OverlapSum struct {
	Index   int       // of the Measurement
	Weights []float64 // a complex number for each element of one hop
}
