package op

import (
	"math/bits"
	"math/cmplx"
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// This file has what convolve and correlate have in common. In the task's Grid,
// each output is a frame as long as the kernel. A device computes many outputs at
// once, in blocks, by overlap-save.

var (
	kernelTaps = param.New[*sample.Array](param.Spec{
		Key: "kernel", Kind: param.Signal, StandIn: []int{1},
		Group: productsGroup, Placeholder: "FILE", Help: "The kernel, one channel of any format",
	}, nil)
	mode = param.New[string](param.Spec{
		Key: "mode", Kind: param.Choice, Choices: []string{"full", "same", "valid"},
		Group: productsGroup, Placeholder: "NAME", Help: "Which outputs to keep",
	}, nil)
)

var convolutionParams = []param.Use{kernelTaps.Required(), mode.Default("full"), Span.Optional()}

func convolutionShape(t *Task) error {
	kernel, samples := kernelTaps.Of(t.Params), t.In[0]
	taps := sample.Product(1, kernel.Shape...)
	if len(kernel.Shape) == 0 || taps == 0 || taps != slices.Max(kernel.Shape) || taps > maxLength {
		return badJob("the kernel has the shape %v; it must be one row or column of one or more taps", kernel.Shape)
	}
	whole := frames.Grid{Start: 1 - taps, Hop: 1, Length: taps, Count: samples + taps - 1, Samples: samples}
	switch mode.Of(t.Params) {
	case "same":
		whole.Start += (taps - 1) / 2
		whole.Count = samples
	case "valid":
		whole.Start += min(samples, taps) - 1
		whole.Count = max(samples, taps) - min(samples, taps) + 1
	}
	if err := t.setGrid(whole, 1-taps, samples-1); err != nil {
		return err
	}
	t.setProduct(kernel, t.Grid.Count)
	return nil
}

// blocksOf returns the frames that a device transforms, and the length of that transform.
// Each frame gives Hop outputs, so the last may give more than are wanted.
func blocksOf(outputs frames.Grid) (blocks frames.Grid, points int) {
	taps := outputs.Length
	// Four times the kernel wastes little, and a very long kernel must not take too much memory.
	points = max(1024, min(4*taps, max(1<<18, 3*taps/2)))
	points = min(points, outputs.Count+taps-1)
	points = 1 << bits.Len(uint(points-1)) // up to a power of two

	blocks = outputs
	blocks.Hop = min(points-taps+1, outputs.Count)
	blocks.Length = blocks.Hop + taps - 1
	blocks.Count = (outputs.Count + blocks.Hop - 1) / blocks.Hop
	return blocks, points
}

// convolutionWork counts two transforms for each block.
func convolutionWork(t *Task) float64 {
	blocks, points := blocksOf(t.Grid)
	return float64(blocks.Count) * 2 * program.NLogN(points)
}

// overlapSave is all that decides a convolution's constants.
type overlapSave struct {
	kernel            program.Fingerprint
	correlates        bool
	precision         sample.Precision
	isComplex         bool
	taps, points, hop int
}

func addOverlapSave(t *Task, b *program.Builder, correlates bool) (program.Value, error) {
	kernel := kernelTaps.Of(t.Params)
	blocks, points := blocksOf(t.Grid)
	o := overlapSave{
		kernel:     b.Constants.Fingerprint(kernel),
		correlates: correlates,
		precision:  t.Precision,
		isComplex:  t.Input.DType.IsComplex() || kernel.DType.IsComplex(),
		taps:       t.Grid.Length,
		points:     points,
		hop:        blocks.Hop,
	}
	c, err := program.Remember(b.Constants, o, func() (*linearConstants, int, error) { return o.constants(b.Constants, kernel) })
	if err != nil {
		return program.Value{}, err
	}

	b.Begin(t.Precision, points, blocks)
	block, bins := program.Transform{N: device.ShapeOf(points), Real: !o.isComplex}.Buffers()
	x := b.Frame(program.Input, block, device.NoTrend, nil)
	spectrum := b.NewBuffer(bins.Shape, true)
	filtered := b.NewBuffer(bins.Shape, true)
	circular := b.NewBuffer(block.Shape, o.isComplex)
	y := b.NewBuffer(device.ShapeOf(o.hop), o.isComplex)
	b.Add(
		device.Transform{Dst: spectrum, Src: x.Ref},
		device.Multiply{Dst: filtered, Src: spectrum, By: c.factor},
		device.Transform{Dst: circular, Src: filtered, Inverse: true},
		device.Pick{Dst: y, Src: circular, First: o.taps - 1}, // the outputs before it have wrapped around
	)
	c.addChecksum(b, x.Ref, y)
	return program.Value{Ref: y, Scale: c.scale, Rescale: x.Rescale}, nil
}

// constants are the kernel's spectrum H, divided by the points for the inverse
// transform, and the checksum's weights. For output weights w, the input's are fft(H · ifft(w)).
func (o overlapSave) constants(constants *program.Constants, array *sample.Array) (*linearConstants, int, error) {
	kernel, err := newScaledArray(array, kernelTaps.Key)
	if err != nil {
		return nil, 0, err
	}
	taps := make([]float64, 2*o.taps)
	var gain float64
	for k := range o.taps {
		tap := kernel.at(k)
		if o.correlates {
			tap = cmplx.Conj(kernel.at(o.taps - 1 - k))
		}
		taps[2*k], taps[2*k+1] = real(tap)/float64(o.points), imag(tap)/float64(o.points)
		gain += cmplx.Abs(tap)
	}
	n := device.ShapeOf(o.points)
	spectrum, err := constants.FFT(taps, device.ShapeOf(o.taps), n, false)
	if err != nil {
		return nil, 0, err
	}

	outWeights := program.RandomPhases(o.hop)
	placed := append(make([]float64, 2*(o.taps-1)), outWeights...) // where the outputs lie in a block
	inWeights, err := constants.FFT(placed, device.ShapeOf(o.taps-1+o.hop), n, true)
	if err != nil {
		return nil, 0, err
	}
	for i := 0; i < len(inWeights); i += 2 {
		v := complex(inWeights[i], inWeights[i+1]) * complex(spectrum[i], spectrum[i+1])
		inWeights[i], inWeights[i+1] = real(v), imag(v)
	}
	if inWeights, err = constants.FFT(inWeights, n, n, false); err != nil {
		return nil, 0, err
	}

	if !o.isComplex {
		spectrum = spectrum[:2*n.Half().Points()]
	}
	return newLinearConstants(spectrum, o.precision, kernel.scale, inWeights, outWeights, gain)
}
