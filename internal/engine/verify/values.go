package verify

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// valueCheck carries out a program.ValueCheck.
type valueCheck struct {
	program.ValueCheck
	precision sample.Precision
}

func (c valueCheck) measure(r launchRow, _ float64) finding {
	want, got := &r.launch.Checksums[c.Want][r.index], &r.launch.Checksums[c.Got][r.index]
	// A product that underflows is lost. Beside a row this large, all those losses are within the rounding.
	floor := float64(c.Elements) * c.precision.SmallestNormal() / c.precision.Epsilon()
	bound := 2 * math.Sqrt(want.Energies[0]) * math.Sqrt(want.Energies[1]) // 2 for doubled bins, or for squaring

	difference := cmplx.Abs(got.Sum - want.Sum)
	if c.Magnitudes != nil {
		// The total of numbers that are not negative is at least their norm.
		magnitudes := &r.launch.Checksums[c.Magnitudes.Index][r.index]
		norm := math.Sqrt(magnitudes.Energies[1])
		difference = max(difference, (norm-real(magnitudes.Sum))*norm)
	}
	return finding{relativeError: difference / max(bound*longSumFactor(c.Elements, c.precision), floor)}
}

// longSumFactor allows for the rounding of a check's own sum of so many numbers of one sign.
// Such sums are in double precision, so in a program of single precision the factor is nearly 1.
func longSumFactor(numbers int, precision sample.Precision) float64 {
	return 1 + float64(bits.Len(uint(numbers)))*sample.Double.Epsilon()/precision.Epsilon()
}

// phaseCheck carries out a program.PhaseCheck, on the rows that are sampled.
type phaseCheck program.PhaseCheck

func (c phaseCheck) measure(r launchRow, _ float64) finding {
	if !r.isSampled {
		return finding{}
	}
	src, dst := r.stored(c.Src), r.stored(c.Dst)
	if r.launch.Program.Precision == sample.Single {
		return finding{relativeError: phaseError(device.View[float32](src), device.View[float32](dst), c.IsComplex)}
	}
	return finding{relativeError: phaseError(device.View[float64](src), device.View[float64](dst), c.IsComplex)}
}

// phaseError returns the largest error of any phase, as a fraction of π.
func phaseError[T device.Float](x, phases []T, isComplex bool) float64 {
	var worst float64
	for i, phase := range phases {
		element := complex(float64(x[i]), 0)
		if isComplex {
			element = complex(float64(x[2*i]), float64(x[2*i+1]))
		}
		var want float64
		if element != 0 {
			want = cmplx.Phase(element)
		}
		difference := math.Abs(float64(phase) - want)
		worst = max(worst, min(difference, math.Abs(difference-2*math.Pi)))
	}
	return worst / math.Pi
}
