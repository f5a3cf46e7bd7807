package verify

import (
	"math"
	"math/cmplx"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// checksum estimates the relative error of some steps in one row. floor is the least denominator.
type checksum interface {
	measure(r launchRow, floor float64) finding
}

// finding is what a checksum found in one row.
type finding struct {
	relativeError       float64
	badInput, badOutput bool // the host met a NaN or an Inf there
}

// endToEnd carries out a program.EndToEnd.
type endToEnd struct {
	in, out hostSummer
	scale   float64
}

func newEndToEnd(c *program.EndToEnd, input device.Source, output *schema.Array, kernels *hostKernels) *endToEnd {
	flat := device.ShapeOf(len(c.OutWeights) / 2)
	outputRows := device.Packed(output.Data, sample.DType(output.DType), flat)
	return &endToEnd{
		in:    newHostSummer(input, c.In, kernels),
		out:   newHostSummer(outputRows, program.HostSum{Shape: flat, Weights: c.OutWeights}, kernels),
		scale: c.Scale,
	}
}

func (c *endToEnd) measure(r launchRow, floor float64) finding {
	relativeError, energy := c.compare(r.inJob, 1, floor)
	if energy > 0x1p-900 && energy < 0x1p900 && device.Finite(relativeError) {
		return finding{relativeError: relativeError}
	}
	// The squares overflowed or vanished, so do it again with values nearer to 1.
	inPeak, outPeak := c.in.peak(r.inJob), c.out.peak(r.inJob)
	relativeError, _ = c.compare(r.inJob, 1/device.ScaleFor(max(inPeak, outPeak)), floor)
	return finding{relativeError: relativeError, badInput: !device.Finite(inPeak), badOutput: !device.Finite(outPeak)}
}

// compare takes both sums of a row times factor. It also returns the output's energy.
func (c *endToEnd) compare(row int, factor, floor float64) (relativeError, energy float64) {
	want, _ := c.in.sum(row, factor)
	got, energy := c.out.sum(row, factor)
	difference := cmplx.Abs(got - want*complex(c.scale, 0))
	return difference / max(math.Sqrt(energy), floor*factor), energy
}

// deviceChecksum carries out a program.Checksum.
type deviceChecksum struct {
	program.Checksum
	host hostSummer // nil if the device sums the input too
}

func newDeviceChecksum(c program.Checksum, input device.Source, kernels *hostKernels) *deviceChecksum {
	made := &deviceChecksum{Checksum: c}
	if c.Host != nil {
		made.host = newHostSummer(input, *c.Host, kernels)
	}
	return made
}

func (c *deviceChecksum) measure(r launchRow, floor float64) finding {
	sums := &r.launch.Checksums[c.Index][r.index]
	var inSum complex128
	inEnergy, outEnergy := sums.Energies[0], sums.Energies[1]
	switch {
	case c.In != nil:
		in := &r.launch.Checksums[c.In.Index][r.index]
		inSum, inEnergy = in.Sum, in.Energies[1]
	case c.host != nil:
		// On the device, the row is divided by its scale.
		inSum, inEnergy = sumTimes(1/r.scale(0), func(factor float64) (complex128, float64) { return c.host.sum(r.inJob, factor) })
	}
	norm := math.Sqrt(outEnergy)
	if c.Gain != 0 {
		norm = math.Sqrt(inEnergy) * c.Gain
	}
	return finding{relativeError: cmplx.Abs(sums.Sum-inSum) / max(norm, floor)}
}

// sumTimes returns sum(factor): a weighted sum and an energy, of numbers that are each multiplied by factor.
func sumTimes(factor float64, sum func(factor float64) (complex128, float64)) (complex128, float64) {
	if !(factor > 0x1p-200 && factor < 0x1p200) {
		return sum(factor)
	}
	// The squares stay in range, and scaling the sums is quicker than scaling each number.
	total, energy := sum(1)
	return total * complex(factor, 0), energy * factor * factor
}
