package verify

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
)

// This file checks the steps that add frames up. For an average those are the product,
// the doubling of a half spectrum's bins, and the reduction. The checks pass
// a NaN in the input and an overflow, which are flagged elsewhere.

// tiny is below any sum whose digits are all there.
const tiny = 0x1p-1000

// sumHolds carries out the check of a sum, if it has one. values is what the launch gave for one of its arrays.
func sumHolds(sum program.Sum, l *device.Launch, output, array int, values []float64) bool {
	rows := l.Frames.RowsPerArray()
	all := reduction{launch: l, first: array * rows, end: (array + 1) * rows}
	switch step := l.Program.Writer(output).(type) {
	case device.OverlapAdd:
		all.scale, all.rescale = step.Scale, step.Rescale
		return sum.Overlap == nil || all.overlapHolds(sum.Overlap, values)
	case device.Reduce:
		all.scale, all.rescale = step.Scale, step.Rescale
		return all.groupsHold(sum, step, values)
	}
	return true
}

// reduction is the rows of a launch that were added up to some values.
type reduction struct {
	launch     *device.Launch
	first, end int
	scale      float64
	rescale    device.Rescale
}

// groupsHold checks each group of an array's frames against its own values.
func (r reduction) groupsHold(sum program.Sum, step device.Reduce, values []float64) bool {
	reals := r.launch.Program.Buffers[step.Src].Reals()
	group := r
	for groupValues := range slices.Chunk(values, reals) {
		if step.Group != 0 {
			frame := r.launch.Frames.Position + group.first - r.first
			group.end = min(r.end, group.first+step.Group-frame%step.Group)
		}
		if sum.Parseval != nil && !group.parsevalHolds(sum.Parseval, step.Max, groupValues) {
			return false
		}
		if sum.Cross != nil && !group.crossSumHolds(sum.Cross, groupValues) {
			return false
		}
		group.first = group.end
	}
	return true
}

// scaled multiplies x as the step multiplies that row.
func (r reduction) scaled(x float64, row int) float64 {
	first, second := r.rescale.Factors(r.launch.Scales, row)
	return x * r.scale * first * second
}

// parsevalHolds applies Parseval's theorem: a mean of power spectra holds all
// the frames' energy, and a maximum holds at least the loudest frame's.
func (r reduction) parsevalHolds(check *program.Parseval, isMax bool, powers []float64) bool {
	const tolerance = 1e-4 // it is loose, since the frames' checksums measure rounding
	points := float64(check.Points)
	underflow := points * r.launch.Program.Precision.SmallestNormal() // the most that one frame's powers lose

	var got float64
	for _, power := range powers {
		got += power
	}
	var total, loudest, slack float64
	for row := r.first; row < r.end; row++ {
		energy := r.scaled(r.launch.Checksums[check.Index][row].Energies[1]*points, row)
		total += energy
		loudest = max(loudest, energy)
		slack += r.scaled(underflow, row)
	}
	least := total
	if isMax {
		least = loudest
	}
	slack += tolerance*least + tiny
	if !device.Finite(total+slack) || math.IsInf(got, 1) {
		return true
	}
	if check.Powers != nil && !r.isMaximum(check.Powers, powers, total) {
		return false
	}
	return got >= least-slack && got <= total*(1+tolerance)+slack
}

// isMaximum tells a maximum from a sum. Each of its bins comes from one frame, so its squares add up to no
// more than all the frames' squares do. Every number is first divided by total, which keeps the squares in range.
func (r reduction) isMaximum(frames *program.Measurement, maxima []float64, total float64) bool {
	const tolerance = 1e-9 // both sides are of the same numbers, in double precision
	if total < tiny {
		return true
	}
	var got, most float64
	for _, power := range maxima {
		got += (power / total) * (power / total)
	}
	for row := r.first; row < r.end; row++ {
		squares := r.launch.Checksums[frames.Index][row].Energies[1] + tiny
		norm := r.scaled(math.Sqrt(squares), row) / total
		most += norm * norm
	}
	return got <= most*(1+tolerance)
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

// overlapHolds compares a weighted sum of overlap-added frames with the frames' own sums. See program.OverlapWeights.
func (r reduction) overlapHolds(check *program.OverlapSum, values []float64) bool {
	var got weightedSum
	turn := complex(1, 0)
	for hop := range slices.Chunk(values, len(check.Weights)) {
		sum, _ := dotComplex(hop, check.Weights)
		got.add(turn*sum, 0)
		turn *= 1i
	}

	var want weightedSum
	var norms float64
	turn = 1
	for row := r.first; row < r.end; row++ {
		sums := &r.launch.Checksums[check.Index][row]
		want.add(turn*complex(r.scaled(real(sums.Sum), row), r.scaled(imag(sums.Sum), row)), 0)
		norms += r.scaled(math.Sqrt(sums.Energies[1]), row)
		turn *= 1i
	}
	const tolerance = 1e-11 // both sums are of the same numbers, in double precision
	slack := tolerance*norms + tiny
	return !device.Finite(slack) || !device.Finite(norms*float64(len(values))) || cmplx.Abs(got.sum-want.sum) <= slack
}
