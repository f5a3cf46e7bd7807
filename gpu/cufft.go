//go:build cuda

package gpu

/*
#cgo LDFLAGS: -lcuda -lcufft
#include <cuda.h>
#include <cufft.h>

// cufftPlanMany in its two steps, so that all plans can share one work area.
static cufftResult plan_many(cufftHandle *plan, int rank, int *n, cufftType type, int batch, void *stream, size_t *work) {
	cufftResult r = cufftCreate(plan);
	if (r != CUFFT_SUCCESS) return r;
	r = cufftSetAutoAllocation(*plan, 0);
	if (r == CUFFT_SUCCESS) r = cufftMakePlanMany(*plan, rank, n, NULL, 1, 0, NULL, 1, 0, type, batch, work);
	if (r == CUFFT_SUCCESS) r = cufftSetStream(*plan, (cudaStream_t)stream);
	if (r != CUFFT_SUCCESS) cufftDestroy(*plan);
	return r;
}

static cufftResult exec(cufftHandle plan, cufftType type, CUdeviceptr src, CUdeviceptr dst, CUdeviceptr work, int inverse) {
	void *in = (void *)src, *out = (void *)dst;
	int direction = inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
	cufftResult r = cufftSetWorkArea(plan, (void *)work);
	if (r != CUFFT_SUCCESS) return r;
	switch (type) {
	case CUFFT_R2C: return cufftExecR2C(plan, in, out);
	case CUFFT_C2R: return cufftExecC2R(plan, in, out);
	case CUFFT_C2C: return cufftExecC2C(plan, in, out, direction);
	case CUFFT_D2Z: return cufftExecD2Z(plan, in, out);
	case CUFFT_Z2D: return cufftExecZ2D(plan, in, out);
	default: return cufftExecZ2Z(plan, in, out, direction);
	}
}
*/
import "C"

import (
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// builtForCUDA is the toolkit's version, as 1000·major + 10·minor.
const builtForCUDA = int(C.CUDA_VERSION)

// planKey describes a plan for packed rows.
type planKey struct {
	n        device.Shape
	from, to sample.DType
	rows     int
}

// plan is a cuFFT plan that runs on one stream.
type plan struct {
	handle     C.cufftHandle
	kind       C.cufftType
	workBytes  int
	tableBytes int // what it counts for in the quota
}

func (k planKey) kind() C.cufftType {
	switch {
	case k.from == sample.Float32:
		return C.CUFFT_R2C
	case k.to == sample.Float32:
		return C.CUFFT_C2R
	case k.from == sample.Float64:
		return C.CUFFT_D2Z
	case k.to == sample.Float64:
		return C.CUFFT_Z2D
	case k.from == sample.Complex64:
		return C.CUFFT_C2C
	}
	return C.CUFFT_Z2Z
}

func planMany(k planKey, stream cu.Stream) (plan, error) {
	var n []C.int
	for _, length := range k.n {
		if length > 1 {
			n = append(n, C.int(length))
		}
	}
	var handle C.cufftHandle
	var work C.size_t
	r := C.plan_many(&handle, C.int(len(n)), &n[0], k.kind(), C.int(k.rows), unsafe.Pointer(stream.C()), &work)
	if r != C.CUFFT_SUCCESS {
		return plan{}, fmt.Errorf("planning %d transforms of %v: %w", k.rows, k.n.Axes(), cufftError(r))
	}
	return plan{handle: handle, kind: k.kind(), workBytes: int(work)}, nil
}

func (p plan) exec(dst, src, work cu.DevicePtr, inverse bool) error {
	var flag C.int
	if inverse {
		flag = 1
	}
	r := C.exec(p.handle, p.kind, C.CUdeviceptr(src), C.CUdeviceptr(dst), C.CUdeviceptr(work), flag)
	if r != C.CUFFT_SUCCESS {
		return cufftError(r)
	}
	return nil
}

func (p plan) destroy() { C.cufftDestroy(p.handle) }

func cufftError(r C.cufftResult) error {
	switch r {
	case C.CUFFT_ALLOC_FAILED, C.CUFFT_INTERNAL_ERROR, C.CUFFT_EXEC_FAILED:
		// With no memory to load its code into, cuFFT reports one of the last two.
		return fmt.Errorf("%w (cuFFT error %d)", device.ErrOutOfMemory, r)
	case C.CUFFT_INVALID_SIZE:
		return fmt.Errorf("cuFFT does not support this size (error %d)", r)
	}
	return fmt.Errorf("cuFFT error %d", r)
}

// allocPinned returns page-locked host memory, which gorgonia.org/cu can free but not allocate.
func allocPinned(bytes int) ([]byte, error) {
	var p unsafe.Pointer
	r := C.cuMemHostAlloc(&p, C.size_t(bytes), 0)
	if r != C.CUDA_SUCCESS {
		return nil, fmt.Errorf("%w: pinning %d bytes gave CUDA error %d", device.ErrOutOfMemory, bytes, r)
	}
	return unsafe.Slice((*byte)(p), bytes), nil
}
