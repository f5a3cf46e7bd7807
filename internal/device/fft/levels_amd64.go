package fft

import "github.com/fftq/fftq/internal/device/simd"

func kernelsOf(level simd.Level) (*vectorKernels[float32], *vectorKernels[float64]) {
	if level == simd.AVX512 {
		return &kernelsAVX512Single, &kernelsAVX512Double
	}
	return &kernelsAVX2Single, &kernelsAVX2Double
}
