package op

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// This file has what convolutions and matrix products have in common.

const productsGroup = "Products"

// setProduct sets the output of a product of the input and a factor.
func (t *Task) setProduct(factor *sample.Array, length int) {
	t.Out = []int{length}
	t.OutType = t.Precision.DType(t.Input.DType.IsComplex() || factor.DType.IsComplex())
	// A product has no inverse, so the checksum stands in for the round trip.
	t.Checksum = t.Checksum || t.Roundtrip
	t.Roundtrip = false
}

// scaledArray is a kernel or a matrix, divided by a power of two that brings it near 1.
type scaledArray struct {
	array *sample.Array
	scale float64
}

func newScaledArray(a *sample.Array, key string) (scaledArray, error) {
	var peak float64
	for i := range len(a.Data) / a.DType.Size() {
		v := a.At(i)
		peak = max(peak, math.Abs(real(v)), math.Abs(imag(v)))
	}
	if peak != 0 && !(peak >= 1e-100 && peak <= 1e100) {
		return scaledArray{}, badJob("the largest value in %s is %v; it must be 0, or 1e-100 to 1e100", key, peak)
	}
	return scaledArray{a, device.ScaleFor(peak)}, nil
}

func (s scaledArray) at(i int) complex128 {
	v := s.array.At(i)
	return complex(real(v)/s.scale, imag(v)/s.scale)
}

// linearConstants are what a device needs for a convolution or a matrix product.
type linearConstants struct {
	factor  *device.Constant // the kernel's spectrum or the matrix, in the program's precision
	scale   float64          // what that was divided by
	weights program.Weights
	gain    float64 // as in program.Checksum
}

// newLinearConstants returns the constants and their size, as program.Remember needs them.
func newLinearConstants(factor []float64, p sample.Precision, scale float64, in, out []float64, gain float64) (*linearConstants, int, error) {
	c := &linearConstants{
		factor:  device.ConstantOf(factor),
		scale:   scale,
		weights: program.Weights{In: device.ConstantOf(in), Out: device.ConstantOf(out)},
		gain:    max(gain, math.SmallestNonzeroFloat64), // 0 would mean that there is none
	}
	if p == sample.Single {
		c.factor = &device.Constant{Data: sample.Encode(factor, p)}
	}
	return c, len(c.factor.Data) + c.weights.Bytes(), nil
}

// addChecksum checks y against x, both on the device.
func (c *linearConstants) addChecksum(b *program.Builder, x, y device.Ref) {
	b.AddChecksum(device.Checksum{In: x, InWeights: c.weights.In, Out: y, OutWeights: c.weights.Out}, program.Checksum{Gain: c.gain})
}
