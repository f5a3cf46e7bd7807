package kernels

import "github.com/fftq/fftq/internal/device/simd"

func loopsOf(level simd.Level) (*loops[float32], *loops[float64], *doubleLoops) {
	switch level {
	case simd.AVX2:
		return &loopsAVX2Single, &loopsAVX2Double, &doubleLoopsAVX2
	case simd.AVX512:
		return &loopsAVX512Single, &loopsAVX512Double, &doubleLoopsAVX512
	}
	return nil, nil, nil
}
