//go:build cuda

package gpu

import "github.com/fftq/fftq/internal/device"

func (c *compiler) multiply(s device.Multiply) error {
	by, err := c.constantAddress(s.By)
	if err != nil {
		return err
	}
	dst, src := c.buffers[s.Dst], c.buffers[s.Src]
	c.addKernel("multiply", dst.shape.Points(), func() []int {
		return []int{c.address(dst), c.address(src), by, typeCode(dst.dtype)}
	})
	return nil
}

func (c *compiler) cross(s device.Cross) {
	dst, left, right := c.buffers[s.Dst], c.buffers[s.Left], c.buffers[s.Right]
	c.addKernel("cross", dst.shape.Points(), func() []int {
		return []int{c.address(dst), c.address(left), c.address(right), typeCode(dst.dtype), s.HalfOf}
	})
}

func (c *compiler) matMul(s device.MatMul) error {
	matrix, err := c.constantAddress(s.Matrix)
	if err != nil {
		return err
	}
	dst, src := c.buffers[s.Dst], c.buffers[s.Src]
	outs, length := dst.reals(), src.reals()
	// Long sums in a few tiles would leave most of the GPU idle, and one block busy for seconds.
	tiled := length <= 1024 || (length <= 16384 && min(c.rows, outs) >= 16)
	blocks := c.rows * outs
	if tiled {
		blocks = divideUp(c.rows, tileSide) * divideUp(outs, tileSide)
	}
	name := "matmul_" + string(dst.dtype.Part())
	c.add(func() error {
		return c.card.kernel(name, blocks, c.rows, outs, length, c.address(dst), c.address(src), matrix, boolArg(tiled))
	})
	return nil
}

func (c *compiler) resample(s device.Resample) error {
	phases, err := c.constantAddress(s.Phases)
	if err != nil {
		return err
	}
	dst, src := c.buffers[s.Dst], c.buffers[s.Src]
	// A long filter has few outputs, so a warp shares each of them.
	const warpSize = 32
	threadsPerOutput := 1
	if s.Taps >= 2*warpSize {
		threadsPerOutput = warpSize
	}
	outputs := dst.shape.Points()
	blocks := divideUp(c.rows*outputs*threadsPerOutput, warpSize*warpsPerBlock)
	c.add(func() error {
		return c.card.kernel("resample", blocks, c.rows, outputs, c.address(dst), c.address(src), typeCode(src.dtype), src.shape.Points(),
			phases, typeCode(src.dtype.Part()), s.Up, s.Down, s.Offset, s.Taps, threadsPerOutput)
	})
	return nil
}

func (c *compiler) pick(s device.Pick) {
	dst, src := c.buffers[s.Dst], c.buffers[s.Src]
	c.addKernel("pick", dst.shape.Points(), func() []int {
		return []int{
			c.address(dst), typeCode(dst.dtype),
			c.address(src), typeCode(src.dtype), src.shape[0], src.shape[1], src.shape[2],
			dst.shape[2], s.First, boolArg(s.Shift), int(s.Value), s.HalfOf,
		}
	})
}
