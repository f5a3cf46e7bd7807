package fft

import "github.com/fftq/fftq/internal/device/simd"

// vectorKernels are the assembly kernels of one instruction set and precision. They check no
// lengths. Where a count does not fill whole vectors, their last vector overlaps the one before.
type vectorKernels[T Float] struct {
	lanes int // complex values in a vector

	// The passes, by radix. The first is for s = 1, and needs an m of lanes or more. The
	// others need an s of lanes or more. The last is for m = 1.
	first, middle, last map[int]passKernel[T]
	// odd does the butterflies of one p, for any odd radix. half is radix/2, and n is m·s.
	odd func(dst, src, twiddles, roots *T, half, n, s int)

	// separate and combine are the loops of evenReal, for so many vectors of bins from bin 1 on.
	separate, combine func(dst, src, twiddles *T, half, vectors int)
	// twiddle is the middle of fourStep, for one vector of columns. There must be lanes rows or more.
	twiddle func(dst, src, coarse, fine *T, rows, width int)
}

// A passKernel computes the formula at [pass]. If imaginarySign is negative,
// a first pass conjugates its input, and a last pass its output.
type passKernel[T Float] func(dst, src, twiddles *T, m, s int, imaginarySign T)

// kernelsUpTo returns the kernels that a level allows, from the widest. Narrow ones suit short arrays better.
func kernelsUpTo[T Float](level simd.Level) []*vectorKernels[T] {
	var all []*vectorKernels[T]
	for ; level > simd.Off; level-- {
		single, double := kernelsOf(level)
		if kernels, isSingle := any(single).(*vectorKernels[T]); isSingle {
			all = append(all, kernels)
		} else {
			all = append(all, any(double).(*vectorKernels[T]))
		}
	}
	return all
}

// widestFor returns the widest kernels whose vectors hold at most so many values, or nil.
func widestFor[T Float](count int, level simd.Level) *vectorKernels[T] {
	for _, kernels := range kernelsUpTo[T](level) {
		if kernels.lanes <= count {
			return kernels
		}
	}
	return nil
}
