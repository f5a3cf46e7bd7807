//go:build cuda

package gpu

import (
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// inputArgs returns INPUT_ARGUMENTS of kernels.cu, for reading an input as rows of a shape.
// Appending to the result copies it.
func (c *compiler) inputArgs(input int, shape device.Shape, halfOf int, reflect bool) []int {
	src := c.launch.Inputs[input]
	placed := c.layout.inputs[input]
	f := c.launch.Frames
	offset, scale, _ := src.Scaling()
	return slices.Clip([]int{
		c.scalesAddress(input),
		int(c.lane.in.ptr) + placed.offset, typeCode(src.DType), placed.dist,
		doubleArg(offset), doubleArg(scale),
		src.Shape[0], src.Shape[1], src.Shape[2],
		shape[0], shape[1], shape[2], halfOf,
		f.Count, f.Start, f.Hop, boolArg(reflect),
	})
}

func (c *compiler) load(s device.Load) {
	dst := c.buffers[s.Dst]
	input := c.inputArgs(s.Input, dst.shape, s.HalfOf, false)
	c.addKernel("find_peak", dst.shape.Points(), func() []int { return input })
	c.addKernel("load", dst.shape.Points(), func() []int { return append(input, c.address(dst), typeCode(dst.dtype)) })
}

func (c *compiler) frame(s device.Frame) error {
	window, err := c.constantAddress(s.Window)
	if err != nil {
		return err
	}
	dst := c.buffers[s.Dst]
	input := c.inputArgs(s.Input, device.ShapeOf(s.Length), 0, s.Reflect)
	c.addKernel("find_peak", s.Length, func() []int { return input })

	moments := c.newBuffer(device.ShapeOf(2), sample.Complex128) // struct Moments in kernels.cu
	if s.Trend != device.NoTrend {
		c.add(func() error { return c.zero(c.address(moments), c.rows*2*sample.Complex128.Size()) })
		c.addKernel("find_trend", s.Length, func() []int { return append(input, c.address(moments)) })
	}
	c.addKernel("frame", dst.shape.Points(), func() []int {
		return append(input, c.address(dst), typeCode(dst.dtype), c.address(moments), int(s.Trend), window)
	})
	return nil
}
