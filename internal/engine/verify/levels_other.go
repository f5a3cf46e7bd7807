//go:build !amd64

package verify

import "github.com/fftq/fftq/internal/device/simd"

func kernelsOf(simd.Level) *hostKernels { return &hostKernels{} }
