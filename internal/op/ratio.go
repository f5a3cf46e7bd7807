package op

import (
	"math"
	"math/cmplx"

	"github.com/fftq/fftq/internal/op/program"
)

// This file has what coherence and transfer have in common. Each is a ratio of three means over the frames.

// crossMeans are those means, one after another: the cross spectrum, the reference's power and the channel's power.
type crossMeans []float64

const realsPerCrossBin = 4

func (m crossMeans) bins() int { return len(m) / realsPerCrossBin }

func (m crossMeans) cross(bin int) complex128       { return complex(m[2*bin], m[2*bin+1]) }
func (m crossMeans) referencePower(bin int) float64 { return divisor(m[2*m.bins()+bin]) }
func (m crossMeans) channelPower(bin int) float64   { return divisor(m[3*m.bins()+bin]) }

// divisor returns a power to divide by. It is NaN if the power has overflowed, or is so small
// that it has lost digits. The ratio would be wrong but finite, and so nothing would flag it.
func divisor(power float64) float64 {
	if power < 0x1p-1000 || math.IsInf(power, 1) {
		return math.NaN()
	}
	return power
}

// coherence divides one factor at a time, since the products could overflow.
func (m crossMeans) coherence(bin int) float64 {
	size := cmplx.Abs(m.cross(bin))
	return size / m.referencePower(bin) * (size / m.channelPower(bin))
}

// setRatio sets the frames and the output of such an operation. apply fills so many rows of the output.
func (t *Task) setRatio(isComplex bool, rows int, apply func(means crossMeans, output []float64)) error {
	if err := t.allowAverages(t.Op.Name+" is a ratio of means", meanAverage); err != nil {
		return err
	}
	bins, err := t.setFrames(welchFraming)
	t.setAverage(bins, isComplex)
	t.finish = &finishing{terms: realsPerCrossBin * bins, rows: rows, apply: func(terms, output []float64) { apply(terms, output) }}
	return err
}

func ratioProgram(t *Task, b *program.Builder) (program.Value, error) {
	ref, channel, err := addSpectraOfPair(t, b)
	if err != nil {
		return program.Value{}, err
	}
	cross := addCrossTerm(t, b, ref, channel)
	return addAverage(t, b, cross, addPowerTerm(t, b, ref), addPowerTerm(t, b, channel)), nil
}
