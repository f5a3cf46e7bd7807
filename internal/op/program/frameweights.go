package program

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// FrameWeights give, from a frame's samples as the input has them, the weighted sum of that frame after its Frame step.
// Detrending and windowing are linear, so they can be applied once to the weights, in place of once to every frame.
type FrameWeights struct {
	Weights []float64 // a complex number for each sample

	// These bound how far a rounding error can change the sum.
	LargestWeight float64 // of those for the frame after the step
	WindowPeak    float64
}

// frameWeights returns the FrameWeights of a step whose buffer is summed with the given weights.
func (c *Constants) frameWeights(step device.Frame, weights *device.Constant) *FrameWeights {
	type key struct {
		weights, window *device.Constant
		length          int
		trend           device.Trend
	}
	found, _ := Remember(c, key{weights, step.Window, step.Length, step.Trend}, func() (*FrameWeights, int, error) { // it never fails
		f := newFrameWeights(step, Doubles(weights))
		return f, 8*len(f.Weights) + len(weights.Data), nil // the key keeps the given weights alive too
	})
	return found
}

func newFrameWeights(step device.Frame, after []float64) *FrameWeights {
	f := &FrameWeights{Weights: make([]float64, 2*step.Length)}
	for j := range step.Length {
		window := 1.0
		if step.Window != nil {
			window = Doubles(step.Window)[j]
		}
		re, im := after[2*j], after[2*j+1]
		f.Weights[2*j], f.Weights[2*j+1] = window*re, window*im
		f.LargestWeight = max(f.LargestWeight, math.Hypot(re, im))
		f.WindowPeak = max(f.WindowPeak, math.Abs(window))
	}
	// Taking a trend away is a projection, and so is its own transpose.
	if step.Trend != device.NoTrend {
		removeShape(f.Weights, func(int) float64 { return 1 })
	}
	if step.Trend == device.Line && step.Length > 1 {
		removeShape(f.Weights, func(j int) float64 { return float64(2*j + 1 - step.Length) })
	}
	return f
}

// removeShape takes from complex numbers their projection on a real shape.
func removeShape(x []float64, shape func(j int) float64) {
	var re, im, norm sample.KahanSum
	for j := range len(x) / 2 {
		re.Add(shape(j) * x[2*j])
		im.Add(shape(j) * x[2*j+1])
		norm.Add(shape(j) * shape(j))
	}
	for j := range len(x) / 2 {
		x[2*j] -= shape(j) * re.Sum / norm.Sum
		x[2*j+1] -= shape(j) * im.Sum / norm.Sum
	}
}
