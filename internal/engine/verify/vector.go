package verify

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// hostKernels are this package's own assembly kernels, for one level of SIMD. With no SIMD it is empty.
// The kernels check no lengths, and take a multiple of chunk real numbers, but never none.
type hostKernels struct {
	dots dotsByType
	hash func(words []uint32) (sum, moment uint64) // Σ words[i] and Σ i·words[i]
}

const chunk = 16

// dotsByType has the kernels for each type of real number, or of a complex number's parts.
type dotsByType map[sample.DType]dotKernels

// dotKernels are dotReal and dotComplex for packed samples, as many as there are weights.
type dotKernels struct{ real, complex dotKernel }

// A dotKernel takes integers as (x − offset)·scale, and floats as they are.
type dotKernel func(x []byte, weights []float64, offset, scale float64) (re, im, energy float64)

// outputHash returns device.OutputHash(data).
func (k *hostKernels) outputHash(data []byte) uint64 {
	words := device.View[uint32](data)
	if k.hash == nil || len(words) < chunk || uint64(len(words)) > math.MaxUint32 {
		return device.OutputHash(data)
	}
	head := len(words) / chunk * chunk
	sum, moment := k.hash(words[:head])
	for i := head; i < len(words); i++ {
		sum += uint64(words[i])
		moment += uint64(i) * uint64(words[i])
	}
	// Σ (word + 1)(2i + 1), multiplied out.
	count := uint64(len(words))
	return 2*moment + sum + count*count
}
