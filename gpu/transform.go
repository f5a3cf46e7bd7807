//go:build cuda

package gpu

import (
	"gorgonia.org/cu"

	"github.com/fftq/fftq/internal/device"
)

// transform works around the cases that cuFFT lacks or gets wrong.
func (c *compiler) transform(s device.Transform) error {
	dst, src := c.buffers[s.Dst], c.buffers[s.Src]
	shape := src.shape // of the samples
	if s.Inverse {
		shape = dst.shape
	}
	complexType := c.launch.Program.Precision.Complex()
	switch {
	case shape.Points() == 1:
		c.convert(dst, src)
		return nil
	case dst.dtype != src.dtype && shape[2]%2 == 1:
		// At odd real lengths cuFFT transforms rows in pairs, which mixes them.
		from, to := c.newBuffer(shape, complexType), c.newBuffer(shape, complexType)
		c.convert(from, src)
		if err := c.cufft(to, from, shape, s.Inverse); err != nil {
			return err
		}
		c.convert(dst, to)
		return nil
	case !dst.dtype.IsComplex():
		// Complex-to-real may destroy its input.
		spare := c.newBuffer(src.shape, complexType)
		c.convert(spare, src)
		return c.cufft(dst, spare, shape, s.Inverse)
	}
	return c.cufft(dst, src, shape, s.Inverse)
}

// convert copies between real and complex buffers, and between half and whole spectra.
func (c *compiler) convert(dst, src buffer) {
	c.addKernel("convert", dst.shape.Points(), func() []int {
		return []int{
			c.address(dst), typeCode(dst.dtype), dst.shape[0], dst.shape[1], dst.shape[2],
			c.address(src), typeCode(src.dtype), src.shape[2],
		}
	})
}

func (c *compiler) cufft(dst, src buffer, shape device.Shape, inverse bool) error {
	p, err := c.plan(planKey{shape, src.dtype, dst.dtype, c.rows})
	if err != nil {
		return err
	}
	c.workBytes = max(c.workBytes, p.workBytes)
	c.add(func() error {
		work := c.card.scratch.ptr + cu.DevicePtr(c.bufferBytes)
		return p.exec(cu.DevicePtr(c.address(dst)), cu.DevicePtr(c.address(src)), work, inverse)
	})
	return nil
}

func (c *compiler) plan(key planKey) (plan, error) {
	return c.card.plans.Get(key, func() (plan, int, error) {
		// cuFFT does not say how much memory a plan holds. Bluestein's tables are the largest, at five times an axis.
		tableBytes := 1<<20 + 5*(key.n[0]+key.n[1]+key.n[2])*c.launch.Program.Precision.Complex().Size()
		if err := c.card.quota.take(tableBytes); err != nil {
			return plan{}, 0, err
		}
		p, err := planMany(key, c.card.compute)
		if err != nil {
			c.card.quota.give(tableBytes)
			return plan{}, 0, err
		}
		p.tableBytes = tableBytes
		return p, tableBytes, nil
	})
}
