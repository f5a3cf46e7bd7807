package devicetest

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/fftq/fftq/schema"
)

var signalShapes = [][]int{{1}, {2}, {3}, {8}, {17}, {256}, {257}, {1001}, {8, 15}, {5, 2, 6}}

// plain returns signals whose energy gathers in one place, before or after the transform.
func plain(count int) [][]complex128 {
	signal := func(at func(j int) complex128) []complex128 {
		x := make([]complex128, count)
		for j := range x {
			x[j] = at(j)
		}
		return x
	}
	impulse := func(at int) []complex128 {
		x := make([]complex128, count)
		x[at] = 1
		return x
	}
	return [][]complex128{
		make([]complex128, count),
		slices.Repeat([]complex128{0.7 - 0.3i}, count),
		impulse(0), impulse(count / 2), impulse(count - 1),
		signal(func(j int) complex128 { return root(3*j, count) }),
		signal(func(j int) complex128 { return cmplx.Rect(1, 0.37*float64(j)) }),
		signal(func(j int) complex128 { return root(j, 2) }),
	}
}

func (s *suite) plainSignals(t *testing.T) {
	for _, n := range append([][]int{{4096}}, signalShapes...) {
		eachKind(func(op schema.Op, precision schema.Precision) {
			s.check(t, jobOf(op, precision, n, plain(points(inputShape(op, n)))...))
		})
	}
}

// antiHermitian gives irfft input whose Hermitian part, which is all that it uses, is zero or tiny.
func (s *suite) antiHermitian(t *testing.T) {
	r := seeded(6)
	for _, n := range [][]int{{1, 1}, {1, 2}, {1, 8}, {8, 1}, {8, 2}, {8, 15}, {15, 8}} {
		bins := n[1]/2 + 1
		x := make([]complex128, n[0]*bins)
		for i := range n[0] {
			for _, k := range []int{0, (1 - n[1]%2) * n[1] / 2} {
				own, mirror := i*bins+k, (n[0]-i)%n[0]*bins+k
				x[own] = noise(r, 1)[0]
				x[mirror] = -cmplx.Conj(x[own])
				if own == mirror {
					x[own] = complex(0, imag(x[own]))
				}
			}
		}
		faint := times(noise(r, len(x)), 1e-6)
		for i, v := range x {
			faint[i] += v
		}
		for _, given := range precisions {
			for _, precision := range precisions {
				job := jobOf(schema.IRFFT, given, n, x, faint, times(x, 1e30))
				job.Precision = precision
				s.check(t, job)
			}
		}
	}
}

func largest(p schema.Precision) float64 {
	if p == schema.Single {
		return math.MaxFloat32
	}
	return math.MaxFloat64
}

func (s *suite) endsOfTheRange(t *testing.T) {
	r := seeded(7)
	// Squares overflow or vanish at the first of these; the last are denormal.
	sizes := map[schema.Precision][]float64{
		schema.Single: {1e9, 1e-9, 1e20, 1e-23, 1e-37, 1e-41, 3e-45},
		schema.Double: {1e9, 1e-9, 1e140, 1e155, 1e-140, 1e-163, 1e-307, 1e-315, 1e-323},
	}
	for _, n := range signalShapes {
		eachKind(func(op schema.Op, precision schema.Precision) {
			count := points(inputShape(op, n))
			total := float64(points(n))
			for _, norm := range norms {
				// The largest constant whose output fits. With a scale, the sum before it does not.
				gain := total * newOracle(&schema.Job{Op: op, Norm: norm, Rank: len(n), N: n, Input: schema.Array{Shape: n}}).scale()
				top := largest(precision) / gain * 0.99
				arrays := [][]complex128{slices.Repeat([]complex128{complex(top, 0)}, count), times(noise(r, count), top/2)}
				for _, size := range sizes[precision] {
					arrays = append(arrays, times(noise(r, count), size))
				}
				job := jobOf(op, precision, n, arrays...)
				job.Norm = norm
				s.check(t, job)
			}
		})
	}
	t.Run("double input in single", func(t *testing.T) {
		for _, op := range ops {
			n := []int{256}
			arrays := noises(r, op, n, 4)
			for i, size := range []float64{1e-300, 1e-50, 1e-41, 1e35} {
				arrays[i] = times(arrays[i], size)
			}
			// This one does not fit single precision, but its output does.
			spike := make([]complex128, len(arrays[0]))
			spike[0] = 1e40
			job := jobOf(op, schema.Double, n, append(arrays, spike)...)
			job.Precision = schema.Single
			if op == schema.FFT || op == schema.RFFT {
				job.Norm = schema.Forward
			}
			s.check(t, job)
		}
	})
}

func (s *suite) overflow(t *testing.T) {
	r := seeded(8)
	for _, n := range [][]int{{8}, {17}, {8, 15}} {
		eachKind(func(op schema.Op, precision schema.Precision) {
			for _, given := range precisions {
				if given == schema.Single && precision == schema.Double {
					continue
				}
				for _, verify := range levels {
					arrays := noises(r, op, n, 5)
					arrays[1] = slices.Repeat([]complex128{complex(largest(precision)/2, 0)}, len(arrays[1]))
					arrays[2] = slices.Repeat([]complex128{complex(-largest(given), 0)}, len(arrays[2]))
					arrays[4] = slices.Concat([]complex128{cmplx.Inf()}, arrays[1][1:])
					job := jobOf(op, given, n, arrays...)
					job.Precision, job.Verify = precision, verify
					if op == schema.IFFT || op == schema.IRFFT {
						job.Norm = schema.Forward
					}
					s.checkOn(t, s.engine, job, statuses{1: schema.Overflowed, 2: schema.Overflowed, 4: schema.NotFinite})
				}
			}
		})
	}
}
