package cpu

import (
	"fmt"

	"github.com/fftq/fftq/internal/device"
)

// rowStep does one step on one row.
type rowStep func(row int)

// workspace is the memory of one launch: a single row of each buffer.
type workspace[T device.Float] struct {
	launch  *device.Launch
	program *device.Program

	// The steps raise these lengths while they are prepared.
	scratchLen, frameLen int

	// These are set by place, before the first step runs.
	buffers [][]T
	scratch []T       // for transforms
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
		return w.transform(s, planFor[T](d, w.program, s)), nil
	case device.Multiply:
		return w.multiply(s), nil
	case device.Cross:
		return w.cross(s), nil
	case device.MatMul:
		return w.matMul(s), nil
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

// place lays the frame, the buffers and the scratch out in memory, which it may enlarge.
func (w *workspace[T]) place(memory *[]float64) {
	// A gap keeps buffers of power-of-two sizes out of each other's cache sets.
	const gap = 80
	reals := w.scratchLen
	for _, b := range w.program.Buffers {
		reals += b.Reals() + gap
	}
	doubles := w.frameLen + reals*w.program.Precision.Real().Size()/8 + 1
	if len(*memory) < doubles {
		*memory = make([]float64, doubles)
	}

	w.frame = (*memory)[:w.frameLen]
	free := device.View[T](device.Bytes((*memory)[w.frameLen:]))
	w.buffers = make([][]T, len(w.program.Buffers))
	for i, b := range w.program.Buffers {
		w.buffers[i] = free[:b.Reals():b.Reals()]
		free = free[b.Reals()+gap:]
	}
	w.scratch = free[:w.scratchLen]
}
