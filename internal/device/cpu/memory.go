package cpu

import (
	"sync"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/fft"
	"github.com/fftq/fftq/internal/device/hostmem"
	"github.com/fftq/fftq/internal/device/simd"
	"github.com/fftq/fftq/internal/sample"
)

// PlanMemory bounds the memory for transforming samples of this form.
func PlanMemory(samples device.Buffer, precision sample.Precision) fft.Memory {
	if precision == sample.Single {
		return fft.MemoryOf[float32](samples.Shape.Axes(), samples.Complex)
	}
	return fft.MemoryOf[float64](samples.Shape.Axes(), samples.Complex)
}

// workspaces keeps the memory of launches for later ones.
type workspaces struct {
	small, large sync.Pool // of *[]byte
}

const maxSmallWorkspace = 1 << 20

// get returns at least so many bytes. A launch never gets far more than it needs, which would keep that memory in use.
func (w *workspaces) get(bytes int) *[]byte {
	memory, _ := w.poolFor(bytes).Get().(*[]byte)
	if memory != nil && len(*memory) >= bytes && len(*memory) <= max(maxSmallWorkspace, bytes+bytes/8) {
		return memory
	}
	hostmem.MakeRoom(bytes)
	return new(simd.Aligned[byte](bytes))
}

func (w *workspaces) put(memory *[]byte) { w.poolFor(len(*memory)).Put(memory) }

func (w *workspaces) poolFor(bytes int) *sync.Pool {
	if bytes <= maxSmallWorkspace {
		return &w.small
	}
	return &w.large
}
