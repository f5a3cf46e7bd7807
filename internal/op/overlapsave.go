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

// modeRange returns where the outputs of a mode begin among the full ones, and how many they are.
func modeRange(mode string, samples, taps int) (first, count int) {
	switch mode {
	case "same":
		return (taps - 1) / 2, samples
	case "valid":
		return min(samples, taps) - 1, max(samples, taps) - min(samples, taps) + 1
	}
	return 0, samples + taps - 1
}

// convolutionMerge keeps images whole.
func convolutionMerge(t *Task) Merge {
	if t.Rank == 2 {
		return Uncut
	}
	return Concatenate
}

func convolutionShape(t *Task) error {
	if t.Rank == 2 {
		return imageShape(t)
	}
	kernel, samples := kernelTaps.Of(t.Params), t.In[0]
	taps := sample.Product(1, kernel.Shape...)
	if len(kernel.Shape) == 0 || taps == 0 || taps != slices.Max(kernel.Shape) || taps > maxLength {
		return badJob("the kernel has the shape %v; it must be one row or column of one or more taps, or give rank 2 for images", kernel.Shape)
	}
	first, count := modeRange(mode.Of(t.Params), samples, taps)
	whole := frames.Grid{Start: first + 1 - taps, Hop: 1, Length: taps, Count: count, Samples: samples}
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
	if t.Rank == 2 {
		return 2 * transformWork(t)
	}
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

func addConvolution(t *Task, b *program.Builder, correlates bool) (program.Value, error) {
	if t.Rank == 2 {
		return addImageConvolution(t, b, correlates)
	}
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
	x := b.Frame(program.Input, device.Buffer{Shape: device.ShapeOf(points), Complex: o.isComplex}, device.NoTrend, nil)
	circular := addCircularFilter(b, x.Ref, c.factor)
	y := b.NewBuffer(device.ShapeOf(o.hop), o.isComplex)
	b.Add(device.Pick{Dst: y, Src: circular, First: o.taps - 1}) // the outputs before it have wrapped around
	b.CheckFrames(x.Ref, y, c.weights, c.gain)
	return program.Value{Ref: y, Scale: x.Scale * c.scale, Rescale: x.Rescale}, nil
}

// constants are the kernel's spectrum, divided by the points for the inverse transform, and the checksum's weights.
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
	inWeights, err := circularWeights(constants, spectrum, placed, device.ShapeOf(o.taps-1+o.hop), n)
	if err != nil {
		return nil, 0, err
	}

	if !o.isComplex {
		spectrum = spectrum[:2*n.Half().Points()]
	}
	return newLinearConstants(spectrum, o.precision, kernel.scale, inWeights, outWeights, gain)
}
