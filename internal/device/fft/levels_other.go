//go:build !amd64

package fft

import "github.com/fftq/fftq/internal/device/simd"

// kernelsOf is never called, since simd.Off is the only level here.
func kernelsOf(simd.Level) (*vectorKernels[float32], *vectorKernels[float64]) { return nil, nil }
