package cpu

import (
	"fmt"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/kernels"
	"github.com/fftq/fftq/internal/device/simd"
)

// rowStep does one step on one row.
type rowStep func(row int)

// workspace is the memory of one launch: a single row of each buffer.
type workspace[T device.Float] struct {
	launch  *device.Launch
	program *device.Program
	kernels kernels.Set[T]
	doubles kernels.Set[float64]

	// The last step's plan. The next often needs the same, and the cache may have dropped it meanwhile.
	lastKey  planKey
	lastPlan plan[T]

	// The steps raise these lengths while they are prepared.
	scratchLen, frameLen int

	// These are set by place, before the first step runs.
	buffers [][]T
	scratch []T       // for use within one step
	frame   []float64 // for a frame, before it is rounded
}

// prepare returns the program's steps as functions.
func (w *workspace[T]) prepare(d *Device) ([]rowStep, error) {
	steps := make([]rowStep, 0, len(w.program.Steps))
	for i, step := range w.program.Steps {
		if fused, ok := powerSumOf(w.program, w.program.Steps[i:]); ok {
			return append(steps, w.powerSum(fused)), nil
		}
		prepared, err := w.prepareStep(d, step)
		if err != nil {
			return nil, err
		}
		steps = append(steps, prepared)
	}
	return steps, nil
}

func (w *workspace[T]) prepareStep(d *Device, step device.Step) (rowStep, error) {
	switch s := step.(type) {
	case device.Load:
		return w.load(s), nil
	case device.Frame:
		return w.loadFrame(s), nil
	case device.Transform:
		return w.transform(s, w.planFor(d, s)), nil
	case device.Multiply:
		return w.multiply(s), nil
	case device.Cross:
		return w.cross(s), nil
	case device.MatMul:
		return w.matMul(s), nil
	case device.Resample:
		return w.resample(s), nil
	case device.Pick:
		return w.pick(s), nil
	case device.Compare:
		return w.compare(s), nil
	case device.Checksum:
		return w.checksum(s), nil
	case device.CrossChecksum:
		return w.crossChecksum(s), nil
	case device.Store:
		return w.store(s), nil
	case device.Reduce:
		return w.reduce(s), nil
	case device.OverlapAdd:
		return w.overlapAdd(s), nil
	}
	return nil, fmt.Errorf("the CPU device has no step %T", step)
}

// bytes returns the memory that place needs.
func (w *workspace[T]) bytes() int {
	size := w.program.Precision.Real().Size()
	total := spaceFor(8*w.frameLen) + spaceFor(size*w.scratchLen)
	for ref := range w.program.Buffers {
		total += spaceFor(w.program.Bytes(device.Ref(ref)))
	}
	return total
}

// place lays the frame, the buffers and the scratch out in memory.
func (w *workspace[T]) place(free []byte) {
	size := w.program.Precision.Real().Size()
	take := func(bytes int) []byte {
		taken := free[:bytes]
		free = free[spaceFor(bytes):]
		return taken
	}
	w.frame = device.View[float64](take(8 * w.frameLen))
	w.buffers = make([][]T, len(w.program.Buffers))
	for ref := range w.buffers {
		w.buffers[ref] = device.View[T](take(w.program.Bytes(device.Ref(ref))))
	}
	w.scratch = device.View[T](take(size * w.scratchLen))
}

// spaceFor returns the distance from a buffer of that size to the next. It is a whole number of
// cache lines, with a gap that keeps buffers of power-of-two sizes out of each other's cache sets.
func spaceFor(bytes int) int {
	const gapLines = 5
	return ((bytes+simd.CacheLine-1)/simd.CacheLine + gapLines) * simd.CacheLine
}
