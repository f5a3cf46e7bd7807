package verify

import (
	"math"
	"math/cmplx"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// Input is one of a program's inputs. Given an array of the job, it returns a source whose first array is the one paired with it.
type Input func(array int) device.Source

// frameCheck carries out a program.FrameCheck, on the rows that are sampled. It finds
// a frame by the job's grid and not by the launch's, so it also checks how the launch was cut.
type frameCheck struct {
	program.FrameCheck
	input     Input
	grid      frames.Grid
	precision sample.Precision
	kernels   *hostKernels
}

func (c *frameCheck) measure(r launchRow, floor float64) finding {
	if !r.isSampled {
		return finding{}
	}
	src := c.input(r.inJob / c.grid.Count)
	start := c.grid.Start + r.inJob%c.grid.Count*c.grid.Hop
	want, sampleEnergy := sumTimes(1/r.scale(c.Input), func(factor float64) (complex128, float64) { return c.sumFrame(src, start, factor) })

	// The frame is rounded to the program's precision. Before that it is computed in double
	// precision, whose errors follow the size of the samples, and a trend may be most of that.
	got := &r.launch.Checksums[c.Index][r.index]
	fromSamples := math.Sqrt(sampleEnergy) * c.WindowPeak * sample.Double.Epsilon() / c.precision.Epsilon()
	norm := c.LargestWeight * (math.Sqrt(got.Energies[1]) + fromSamples)
	return finding{relativeError: cmplx.Abs(got.Sum-want) / max(norm, floor)}
}

// sumFrame sums the frame that begins at a sample of the source's first array. Each sample is multiplied by factor.
func (c *frameCheck) sumFrame(src device.Source, start int, factor float64) (complex128, float64) {
	length, samples := c.grid.Length, c.grid.Samples
	// The frame's samples from first to end lie inside the array.
	first := min(max(0, -start), length)
	end := max(min(length, samples-start), first)

	var total weightedSum
	// add sums count samples that lie step apart, from one of the array on. They are the frame's from place on.
	add := func(place, count, from, step int) {
		if count == 0 {
			return
		}
		run := src
		run.Shape = device.ShapeOf(count)
		run.Stride = step * src.Stride
		run.Dist = from * src.Stride // so the run is array 1
		form := program.HostSum{Shape: run.Shape, Weights: c.Weights[2*place:]}
		total.add(newHostSummer(run, form, c.kernels).sum(1, factor))
	}
	add(first, end-first, start+first, 1)
	if c.grid.Reflect {
		add(0, first, -start, -1)
		add(end, length-end, 2*(samples-1)-start-end, -1)
	}
	return total.sum, total.energy
}
