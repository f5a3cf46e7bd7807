package verify

import (
	"math"
	"math/cmplx"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// storeCheck carries out a program.StoreCheck, on the rows that are sampled.
type storeCheck struct {
	program.StoreCheck
	step      device.Store
	row       device.Buffer
	precision sample.Precision
	kernels   *hostKernels
}

func newStoreCheck(stage *program.Stage, kernels *hostKernels) *storeCheck {
	p := stage.Program
	step := p.Writer(0).(device.Store)
	return &storeCheck{StoreCheck: *stage.Store, step: step, row: p.Buffers[step.Src], precision: p.Precision, kernels: kernels}
}

func (c *storeCheck) measure(r launchRow, floor float64) finding {
	if !r.isSampled {
		return finding{}
	}
	first, second := c.step.Rescale.Factors(r.launch.Scales, r.index)
	before := &r.launch.Checksums[c.Index][r.index]
	if c.step.Decibels == 0 {
		return finding{relativeError: c.linearError(r.stored(0), before, c.step.Scale*first*second, floor)}
	}
	logScale := math.Log2(c.step.Scale) + math.Log2(first) + math.Log2(second)
	if c.precision == sample.Single {
		return finding{relativeError: decibelError(c, device.View[float32](r.stored(0)), before, logScale, floor)}
	}
	return finding{relativeError: decibelError(c, device.View[float64](r.stored(0)), before, logScale, floor)}
}

// linearError checks a row that was multiplied by scale.
func (c *storeCheck) linearError(stored []byte, before *device.ChecksumSums, scale, floor float64) float64 {
	if !(scale > 0x1p-1000 && scale < 0x1p1000) { // it cannot be undone in one step
		return 0
	}
	flat := device.ShapeOf(c.row.Shape.Points())
	row := device.Packed(stored, c.precision.DType(c.row.Complex), flat)
	summer := newHostSummer(row, program.HostSum{Shape: flat, Weights: program.Doubles(c.Weights)}, c.kernels)
	got, _ := sumTimes(1/scale, func(factor float64) (complex128, float64) { return summer.sum(0, factor) })

	// Each stored number may have underflowed.
	underflow := float64(c.row.Reals()) * c.precision.SmallestNormal() / c.precision.Epsilon() / scale
	return cmplx.Abs(got-before.Sum) / max(c.sizeOf(before), underflow, floor)
}

// sizeOf returns what the rounding errors of a measured sum are relative to. A sum of
// numbers of one sign is larger than their norm, and so are its errors.
func (c *storeCheck) sizeOf(m *device.ChecksumSums) float64 {
	return max(math.Sqrt(m.Energies[1]), cmplx.Abs(m.Sum)*longSumFactor(c.row.Reals(), c.precision))
}
