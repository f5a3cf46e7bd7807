//go:build !amd64

package kernels

import "github.com/fftq/fftq/internal/device/simd"

func loopsOf(simd.Level) (*loops[float32], *loops[float64], *doubleLoops) { return nil, nil, nil }
