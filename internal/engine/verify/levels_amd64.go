package verify

import "github.com/fftq/fftq/internal/device/simd"

func kernelsOf(level simd.Level) *hostKernels {
	switch level {
	case simd.AVX2:
		return &kernelsAVX2
	case simd.AVX512:
		return &kernelsAVX512
	}
	return &hostKernels{}
}
