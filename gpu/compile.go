//go:build cuda

package gpu

import (
	"fmt"
	"math"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// call queues one kernel or one cuFFT execution.
type call func() error

// buffer is a block of the scratch area.
type buffer struct {
	offset int
	shape  device.Shape
	dtype  sample.DType
}

// reals returns how many real numbers the buffer holds for one row.
func (b buffer) reals() int { return b.shape.Points() * b.dtype.Size() / b.dtype.Part().Size() }

// compiler turns one launch's steps into calls. The scratch area may move once
// its size is known, so a call asks for a buffer's address only when it is made.
type compiler struct {
	card   *card
	lane   *lane
	launch *device.Launch
	layout *layout
	rows   int

	buffers     []buffer // the program's
	bufferBytes int      // of all buffers; cuFFT's work area follows them in the scratch area
	workBytes   int
	calls       []call
}

// compile returns a launch's calls, and makes the scratch area large enough for them.
func (g *card) compile(l *lane, launch *device.Launch, lay *layout) ([]call, error) {
	p := launch.Program
	c := &compiler{card: g, lane: l, launch: launch, layout: lay, rows: launch.Rows()}
	c.buffers = make([]buffer, len(p.Buffers))
	for i, b := range p.Buffers {
		if c.rows*b.Reals() > math.MaxInt32 {
			return nil, fmt.Errorf("%w: a launch is limited to 2³¹ numbers", device.ErrOutOfMemory)
		}
		c.buffers[i] = c.newBuffer(b.Shape, p.Precision.DType(b.Complex))
	}
	for _, step := range p.Steps {
		if err := c.step(step); err != nil {
			return nil, err
		}
	}
	if p.Hashed {
		for output := range launch.Outputs {
			c.hash(output)
		}
	}

	needed := c.bufferBytes + c.workBytes
	if g.scratch.holds(needed) {
		return c.calls, nil
	}
	if err := g.compute.Synchronize(); err != nil {
		return nil, err
	}
	return c.calls, g.scratch.reserve(&g.quota, needed)
}

func (c *compiler) step(step device.Step) error {
	switch s := step.(type) {
	case device.Load:
		c.load(s)
	case device.Frame:
		return c.frame(s)
	case device.Transform:
		return c.transform(s)
	case device.Multiply:
		return c.multiply(s)
	case device.Cross:
		c.cross(s)
	case device.MatMul:
		return c.matMul(s)
	case device.Resample:
		return c.resample(s)
	case device.Pick:
		c.pick(s)
	case device.Compare:
		c.compare(s)
	case device.Checksum:
		return c.checksum(s)
	case device.CrossChecksum:
		return c.crossChecksum(s)
	case device.Store:
		c.store(s)
	case device.Reduce:
		c.reduce(s)
	case device.OverlapAdd:
		c.overlapAdd(s)
	default:
		return fmt.Errorf("the CUDA device has no step %T", step)
	}
	return nil
}

func (c *compiler) newBuffer(shape device.Shape, dtype sample.DType) buffer {
	b := buffer{c.bufferBytes, shape, dtype}
	c.bufferBytes += aligned(c.rows * shape.Points() * dtype.Size())
	return b
}

func (c *compiler) add(next call) { c.calls = append(c.calls, next) }

// addKernel adds a kernel over each row's points. args is called once the buffers have their addresses.
func (c *compiler) addKernel(name string, points int, args func() []int) {
	c.add(func() error { return c.card.overRows(name, c.rows, points, args()...) })
}

// zero queues the clearing of device memory.
func (c *compiler) zero(address, bytes int) error {
	return cu.MemsetD8Async(cu.DevicePtr(address), 0, int64(bytes), c.card.compute)
}

// address may be called only by a call, or by the args of addKernel.
func (c *compiler) address(b buffer) int { return int(c.card.scratch.ptr) + b.offset }

// measurementAddress returns the address of an offset in the launch's measurements.
func (c *compiler) measurementAddress(offset int) int { return int(c.lane.out.ptr) + offset }

func (c *compiler) scalesAddress(input int) int {
	return c.measurementAddress(c.layout.measurements.scales.lineOffset(input))
}

// constantAddress returns the address of the constant's copy on the GPU, or 0 for nil.
func (c *compiler) constantAddress(constant *device.Constant) (int, error) {
	if constant == nil {
		return 0, nil
	}
	copied, err := c.card.constants.Get(constant, func() (deviceMemory, int, error) {
		const bookkeeping = 4 << 10
		m, err := c.card.uploadConstant(constant.Data)
		return m, m.bytes + bookkeeping, err
	})
	return int(copied.ptr), err
}

// uploadConstant copies on the compute stream, so the data arrives before any step
// reads it. The data is in ordinary memory, so the driver has read it when this returns.
func (g *card) uploadConstant(data []byte) (deviceMemory, error) {
	var m deviceMemory
	if err := m.reserve(&g.quota, len(data)); err != nil {
		return m, err
	}
	err := cu.MemcpyHtoDAsync(m.ptr, unsafe.Pointer(&data[0]), int64(len(data)), g.compute)
	if err != nil {
		m.free()
	}
	return m, err
}
