//go:build cuda

package gpu

import "github.com/fftq/fftq/internal/device"

// maxChecksumPoints bounds the warps that share one row's checksum, since many atomic sums would lose digits.
const maxChecksumPoints = 1024 * elementsPerWarp

// The sides of a Checksum, as in kernels.cu.
const (
	inSide = iota
	outSide
)

func (c *compiler) compare(s device.Compare) {
	got, want := c.buffers[s.Got], c.buffers[s.Want]
	residuals := c.measurementAddress(c.layout.measurements.residuals.lineOffset(s.Index))
	c.addKernel("compare", want.shape.Points(), func() []int {
		return []int{residuals, c.address(got), c.address(want), typeCode(want.dtype), doubleArg(s.Scale), want.shape[2], s.HalfOf}
	})
}

func (c *compiler) checksumsAddress(index int) int {
	return c.measurementAddress(c.layout.measurements.checksums.lineOffset(index))
}

func (c *compiler) checksum(s device.Checksum) error {
	if s.InWeights != nil {
		if err := c.checksumSide(s.Index, inSide, c.buffers[s.In], s.InWeights); err != nil {
			return err
		}
	}
	return c.checksumSide(s.Index, outSide, c.buffers[s.Out], s.OutWeights)
}

func (c *compiler) checksumSide(index, side int, src buffer, constant *device.Constant) error {
	weights, err := c.constantAddress(constant)
	if err != nil {
		return err
	}
	length := src.shape.Points()
	c.addKernel("checksum", min(length, maxChecksumPoints), func() []int {
		return []int{c.checksumsAddress(index), c.address(src), typeCode(src.dtype), length, weights, side}
	})
	return nil
}

func (c *compiler) crossChecksum(s device.CrossChecksum) error {
	weights, err := c.constantAddress(s.Weights)
	if err != nil {
		return err
	}
	left, right := c.buffers[s.Left], c.buffers[s.Right]
	length := left.shape.Points()
	c.addKernel("cross_checksum", min(length, maxChecksumPoints), func() []int {
		return []int{c.checksumsAddress(s.Index), c.address(left), c.address(right), typeCode(left.dtype), length, weights}
	})
	return nil
}

// hash takes the output hash of each array's part of an output.
func (c *compiler) hash(output int) {
	const wordSize = 4
	arrays := c.launch.Arrays
	words := len(c.launch.Outputs[output]) / arrays / wordSize
	hashes := c.measurementAddress(c.layout.measurements.hashes.lineOffset(output))
	c.add(func() error { return c.card.overRows("output_hash", arrays, words, hashes, c.outputAddress(output)) })
}
