//go:build cuda

package gpu

import "github.com/fftq/fftq/internal/device"

func (c *compiler) outputAddress(output int) int {
	return int(c.lane.out.ptr) + c.layout.outputs[output].offset
}

// rescaleArgs returns the addresses of the row scales that a Rescale names, and 0 for each that it lacks.
func (c *compiler) rescaleArgs(r device.Rescale) (first, second int) {
	if r.Count > 0 {
		first = c.scalesAddress(r.Inputs[0])
	}
	if r.Count > 1 {
		second = c.scalesAddress(r.Inputs[1])
	}
	return first, second
}

func (c *compiler) store(s device.Store) {
	src := c.buffers[s.Src]
	first, second := c.rescaleArgs(s.Rescale)
	overflowed := c.measurementAddress(c.layout.measurements.overflowed.offset)
	c.addKernel("store", src.shape.Points(), func() []int {
		return []int{
			c.outputAddress(s.Output), c.address(src), typeCode(src.dtype),
			doubleArg(s.Scale), first, second,
			doubleArg(s.Decibels), doubleArg(s.Floor), overflowed,
		}
	})
}

// clearOutput is for the kernels that add to an output.
func (c *compiler) clearOutput(output int) {
	c.add(func() error { return c.zero(c.outputAddress(output), len(c.launch.Outputs[output])) })
}

func (c *compiler) reduce(s device.Reduce) {
	src := c.buffers[s.Src]
	first, second := c.rescaleArgs(s.Rescale)
	frames := c.launch.Frames.RowsPerArray()
	groups := s.Extent(c.launch.Program, c.launch.Frames).Count / src.reals()
	groupFrames := frames
	earlierFrames := 0 // of the first group, before this launch's
	if s.Group != 0 {
		groupFrames = s.Group
		earlierFrames = c.launch.Frames.Position % s.Group
	}
	slabs := c.launch.Arrays * divideUp(frames, framesPerWarp)

	c.clearOutput(s.Output)
	c.add(func() error {
		return c.card.overRows("reduce", slabs, src.reals(),
			c.outputAddress(s.Output), c.address(src), typeCode(src.dtype.Part()),
			doubleArg(s.Scale), first, second,
			frames, groups, groupFrames, earlierFrames, boolArg(s.Max))
	})
}

func (c *compiler) overlapAdd(s device.OverlapAdd) {
	src := c.buffers[s.Src]
	first, second := c.rescaleArgs(s.Rescale)
	frames := c.launch.Frames.RowsPerArray()
	hop := s.Hop * src.reals() / src.shape.Points() // in real numbers

	c.clearOutput(s.Output)
	c.addKernel("overlap_add", src.reals(), func() []int {
		return []int{
			c.outputAddress(s.Output), c.address(src), typeCode(src.dtype.Part()),
			doubleArg(s.Scale), first, second,
			frames, hop,
		}
	})
}
