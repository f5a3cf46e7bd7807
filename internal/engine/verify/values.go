package verify

import (
	"math"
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
	src, dst := &r.launch.Checksums[c.Src][r.index], &r.launch.Checksums[c.Dst][r.index]
	// A product that underflows is lost. Beside a row this large, all those losses are within the rounding.
	floor := float64(c.Elements) * c.precision.SmallestNormal() / c.precision.Epsilon()

	energy := src.Energies[1]
	switch c.Kind {
	case program.Magnitudes:
		difference := math.Abs(dst.Energies[1]-energy) / 2 // a square has twice the relative error
		// The sum of numbers that are not negative is at least the root of their energy.
		shortfall := (math.Sqrt(dst.Energies[1]) - real(dst.Sum)) * math.Sqrt(energy)
		return finding{relativeError: max(difference, shortfall) / max(energy, floor)}
	case program.Powers:
		return finding{relativeError: math.Abs(real(dst.Sum)-energy) / max(energy, floor)}
	}
	bound := 2 * math.Sqrt(src.Energies[0]) * math.Sqrt(src.Energies[1]) // 2 for doubled bins
	return finding{relativeError: cmplx.Abs(dst.Sum-src.Sum) / max(bound, floor)}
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
