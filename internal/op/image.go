package op

import (
	"math/cmplx"
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// This file has convolve and correlate with a rank of 2. Each image is padded and transformed whole.

func imageShape(t *Task) error {
	kernel := kernelTaps.Of(t.Params)
	taps := kernel.Shape
	switch {
	case t.IsPiece:
		return badJob("an image is never cut, so rank 2 takes no span")
	case len(taps) != 2 || slices.Min(taps) < 1 || sample.Product(1, taps...) > maxLength:
		return badJob("the kernel has the shape %v; rank 2 needs [rows, columns], with one or more of each", taps)
	case mode.Of(t.Params) == "valid" && (taps[0] > t.In[0] && taps[1] < t.In[1] || taps[0] < t.In[0] && taps[1] > t.In[1]):
		return badJob("the images are %v and the kernel is %v; for mode valid, one must be at least as large along both axes", t.In, taps)
	}
	t.setProduct(kernel, 0)
	t.Out, t.N = make([]int, 2), make([]int, 2)
	for axis := range 2 {
		_, t.Out[axis] = modeRange(mode.Of(t.Params), t.In[axis], taps[axis])
		t.N[axis] = fastLength(t.In[axis] + taps[axis] - 1)
	}
	t.PaddedBytes = sample.Product(t.Precision.Real().Size(), t.N...)
	return nil
}

// fastLength returns the least even length from n on that has no prime factor but 2, 3 and 5.
func fastLength(n int) int {
	best := 2 * n
	for fives := 2; fives < best; fives = sample.Product(5, fives) {
		for threes := fives; threes < best; threes = sample.Product(3, threes) {
			length := threes
			for length < n {
				length *= 2
			}
			best = min(best, length)
		}
	}
	return best
}

// imageFirst returns where the outputs of the job's mode begin among the full ones.
func imageFirst(t *Task) (first [2]int) {
	for axis, taps := range kernelTaps.Of(t.Params).Shape {
		first[axis], _ = modeRange(mode.Of(t.Params), t.In[axis], taps)
	}
	return first
}

// imageLags is lagAxes for images.
func imageLags(t *Task) []Axis {
	var axes []Axis
	for axis, first := range imageFirst(t) {
		lags := Counting(Lag, t.Out[axis])
		lags.origin = float64(first + 1 - kernelTaps.Of(t.Params).Shape[axis])
		axes = append(axes, lags)
	}
	return axes
}

// imageFilter is all that decides the constants.
type imageFilter struct {
	kernel                program.Fingerprint
	correlates, isComplex bool
	precision             sample.Precision
	n, kept               device.Shape
	first                 [2]int
}

// addImageConvolution gives each image all the padded rows, of just the wanted columns.
// The wanted rows come first, and the engine drops the others.
func addImageConvolution(t *Task, b *program.Builder, correlates bool) (program.Value, error) {
	kernel := kernelTaps.Of(t.Params)
	f := imageFilter{
		kernel:     b.Constants.Fingerprint(kernel),
		correlates: correlates,
		isComplex:  t.ownType.IsComplex(),
		precision:  t.Precision,
		n:          device.ShapeOf(t.N...),
		kept:       device.ShapeOf(t.N[0], t.ownBins),
		first:      imageFirst(t),
	}
	c, err := program.Remember(b.Constants, f, func() (*linearConstants, int, error) { return f.constants(b.Constants, kernel) })
	if err != nil {
		return program.Value{}, err
	}

	b.Begin(t.Precision, f.n.Points(), frames.Grid{})
	x := b.Load(program.Input, device.Buffer{Shape: f.n, Complex: f.isComplex}, 0)
	circular := addCircularFilter(b, x.Ref, c.factor)
	y := b.NewBuffer(f.kept, f.isComplex)
	b.Add(device.Pick{Dst: y, Src: circular})
	c.checkWhole(b, f.n, y)
	return program.Value{Ref: y, Scale: x.Scale * c.scale, Rescale: x.Rescale}, nil
}

// constants moves the kernel around, so that the first wanted output lands in the corner.
func (f imageFilter) constants(constants *program.Constants, array *sample.Array) (*linearConstants, int, error) {
	kernel, err := newScaledArray(array, kernelTaps.Key)
	if err != nil {
		return nil, 0, err
	}
	rows, columns := f.n[1], f.n[2]
	count, width := array.Shape[0]*array.Shape[1], array.Shape[1]
	taps := make([]float64, 2*f.n.Points())
	var gain float64
	for k := range count {
		tap := kernel.at(k)
		if f.correlates {
			tap = cmplx.Conj(kernel.at(count - 1 - k))
		}
		row, column := (k/width-f.first[0]+rows)%rows, (k%width-f.first[1]+columns)%columns
		at := 2 * (row*columns + column)
		taps[at], taps[at+1] = real(tap)/float64(f.n.Points()), imag(tap)/float64(f.n.Points())
		gain += cmplx.Abs(tap)
	}
	spectrum, err := constants.FFT(taps, f.n, f.n, false)
	if err != nil {
		return nil, 0, err
	}
	outWeights := program.RandomPhases(f.kept.Points())
	inWeights, err := circularWeights(constants, spectrum, outWeights, f.kept, f.n)
	if err != nil {
		return nil, 0, err
	}

	if !f.isComplex {
		var half []float64
		for line := range slices.Chunk(spectrum, 2*columns) {
			half = append(half, line[:2*f.n.Half()[2]]...)
		}
		spectrum = half
	}
	return newLinearConstants(spectrum, f.precision, kernel.scale, inWeights, outWeights, gain)
}
