package verify

import (
	"math"
	"math/cmplx"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
)

// This file checks the steps between a frame's spectrum and a launch's average: the
// product, the doubling of a half spectrum's bins, and the reduction. The checks pass
// a NaN in the input and an overflow, which are flagged elsewhere.

// tiny is below any sum whose digits are all there.
const tiny = 0x1p-1000

// sumHolds carries out the check of a sum, if it has one. values is what the launch gave for one of its arrays.
func sumHolds(sum program.Sum, l *device.Launch, output, array int, values []float64) bool {
	if sum.Parseval == nil && sum.Cross == nil {
		return true
	}
	rows := l.Frames.RowsPerArray()
	r := reduction{launch: l, step: l.Program.Writer(output).(device.Reduce), first: array * rows, end: (array + 1) * rows}
	if sum.Parseval != nil {
		return r.parsevalHolds(sum.Parseval, values)
	}
	return r.crossSumHolds(sum.Cross, values)
}

// reduction is the rows of a launch that were reduced to one array's values.
type reduction struct {
	launch     *device.Launch
	step       device.Reduce
	first, end int
}

// scaled multiplies x as the step multiplies that row.
func (r reduction) scaled(x float64, row int) float64 {
	first, second := r.step.Rescale.Factors(r.launch.Scales, row)
	return x * r.step.Scale * first * second
}

// parsevalHolds applies Parseval's theorem: a mean of power spectra holds all
// the frames' energy, and a maximum holds at least the loudest frame's.
func (r reduction) parsevalHolds(check *program.Parseval, powers []float64) bool {
	const tolerance = 1e-4 // it is loose, since the frames' checksums measure rounding
	points := float64(check.Points)
	underflow := points * r.launch.Program.Precision.SmallestNormal() // the most that one frame's powers lose

	var got float64
	for _, power := range powers {
		got += power
	}
	var total, loudest, slack float64
	for row := r.first; row < r.end; row++ {
		energy := r.scaled(r.launch.Checksums[check.Checksum][row].Energies[0]*points, row)
		total += energy
		loudest = max(loudest, energy)
		slack += r.scaled(underflow, row)
	}
	least := total
	if r.step.Max {
		least = loudest
	}
	slack += tolerance*least + tiny
	if !device.Finite(total+slack) || math.IsInf(got, 1) {
		return true
	}
	return got >= least-slack && got <= total*(1+tolerance)+slack
}

// crossSumHolds compares a weighted sum of the averaged bins with the same sum over each frame's products.
// Cross spectra can cancel, so the difference is measured against the bound that Cauchy and Schwarz give.
func (r reduction) crossSumHolds(check *program.CrossSum, values []float64) bool {
	precision := r.launch.Program.Precision
	// A product is rounded to the program's precision, and each addition to double.
	additions := float64(len(values) + r.end - r.first)
	tolerance := 8*precision.Epsilon() + additions*0x1p-52
	underflow := 2 * float64(len(values)) * precision.SmallestNormal()

	got, _ := dotComplex(values, check.Weights)
	var want complex128
	var bound, slack float64
	for row := r.first; row < r.end; row++ {
		sums := &r.launch.Checksums[check.Checksum][row]
		want += complex(r.scaled(real(sums.Sum), row), r.scaled(imag(sums.Sum), row))
		bound += r.scaled(2*math.Sqrt(sums.Energies[0])*math.Sqrt(sums.Energies[1]), row) // 2 for doubled bins
		slack += r.scaled(underflow, row)
	}
	slack += tolerance*bound + tiny
	return !device.Finite(bound+slack) || cmplx.Abs(got-want) <= slack
}
