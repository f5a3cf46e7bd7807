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
	t.dropRoundtrip()
}

// dropRoundtrip is for an operation that has no inverse. The checksum stands in for the round trip.
func (t *Task) dropRoundtrip() {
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

// checkWhole checks y against a whole array of the main input, which the host sums. loaded is the shape that it was read as.
func (c *linearConstants) checkWhole(b *program.Builder, loaded device.Shape, y device.Ref) {
	input := &program.HostSum{Shape: loaded, Weights: program.Doubles(c.weights.In)}
	b.AddChecksum(device.Checksum{Out: y, OutWeights: c.weights.Out}, program.Checksum{Host: input, Gain: c.gain})
}

// addCircularFilter multiplies the spectrum of x by a factor, and transforms it back with no scaling.
func addCircularFilter(b *program.Builder, x device.Ref, factor *device.Constant) device.Ref {
	signal := b.Buffer(x)
	_, bins := program.Transform{N: signal.Shape, Real: !signal.Complex}.Buffers()
	spectrum := b.NewBuffer(bins.Shape, true)
	filtered := b.NewBuffer(bins.Shape, true)
	circular := b.NewBuffer(signal.Shape, signal.Complex)
	b.Add(
		device.Transform{Dst: spectrum, Src: x},
		device.Multiply{Dst: filtered, Src: spectrum, By: factor},
		device.Transform{Dst: circular, Src: filtered, Inverse: true},
	)
	return circular
}

// circularWeights returns the weights for the input of addCircularFilter, given those for its
// output. With the factor H for every bin and the output's weights w, they are fft(H · ifft(w)).
func circularWeights(constants *program.Constants, factor, out []float64, outShape, n device.Shape) ([]float64, error) {
	weights, err := constants.FFT(out, outShape, n, true)
	if err != nil {
		return nil, err
	}
	multiplyComplex(weights, factor)
	return constants.FFT(weights, n, n, false)
}

// multiplyComplex multiplies each complex number of x by that of factor.
func multiplyComplex(x, factor []float64) {
	for i := 0; i < len(x); i += 2 {
		v := complex(x[i], x[i+1]) * complex(factor[i], factor[i+1])
		x[i], x[i+1] = real(v), imag(v)
	}
}

// continueSignal starts the stage that takes the steps after the operation, on a signal that the host has finished.
func continueSignal(t *Task, b *program.Builder, points int, signal device.Buffer) program.Value {
	const blockLength = 4096
	elements := signal.Shape.Points()
	return b.Continue(t.Precision, points, elements, device.Buffer{Shape: device.ShapeOf(min(elements, blockLength)), Complex: signal.Complex})
}
