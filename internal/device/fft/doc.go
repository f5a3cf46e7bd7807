// Package fft computes discrete Fourier transforms of one to three axes, in
// N log N time at every length. A plan uses vector kernels up to its level of SIMD, and plain Go for the rest.
//
// Arrays are in C order, and complex values are interleaved (re, im) in a []T.
// Nothing is normalised: Backward after Forward multiplies by the number of
// points. A call transforms one array. It never modifies src, and dst, src and
// scratch must not overlap. Longer slices than needed are fine; a shorter one
// is a bug in the caller, and panics.
//
// A plan never changes once it is made, so goroutines may share it if each has
// its own scratch. The contents of scratch do not matter. A call allocates
// nothing, unless the array has 2^20 points or more. Then it may start
// goroutines, and waits for them. The result does not depend on their number.
//
// The code has three layers:
//
//   - [Complex] and [Real] go through the axes of an array.
//   - A plan1D transforms along one axis. newPlan1D chooses its method:
//     Stockham, four-step, Rader or Bluestein.
//   - A pass is one stage of Stockham's method: all the butterflies of one radix.
//     choosePasses picks the radices, and a kernel for each.
//
// There are butterflies only for the forward direction. The backward transform
// is the forward one with its outputs 1 to n-1 in reverse order. It is
// also the conjugate of the forward transform of the conjugate, which is quicker in vectors.
package fft
