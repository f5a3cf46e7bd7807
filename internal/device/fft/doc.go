// Package fft computes discrete Fourier transforms of one to three axes, in
// plain Go, in N log N time at every length.
//
// Arrays are in C order, and complex values are interleaved (re, im) in a []T.
// Nothing is normalised: Backward after Forward multiplies by the number of
// points. A call transforms one array. It never modifies src, and dst, src and
// scratch must not overlap. Longer slices than needed are fine; a shorter one
// is a bug in the caller, and panics.
//
// A plan never changes once made, so goroutines may share it if each brings its
// own scratch, whose contents do not matter. A call allocates nothing, unless
// the array has 2^20 points or more: then it may spread over goroutines, which
// it waits for. The result does not depend on how many there are.
//
// The layers, from the top: [Complex] and [Real] walk the axes; a line is the
// transform of one axis (Stockham, four-step, Rader or Bluestein, chosen by
// newLine); a pass is one sweep of butterflies. Only the forward direction has
// butterflies, as the backward transform is the forward one read in reverse.
package fft
