package devicetest

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/fftq/fftq/schema"
)

// knownValues pins answers that NumPy gave, and with them the oracle.
func (s *suite) knownValues(t *testing.T) {
	const a, b = (math.Sqrt2 + 1) / 2, (math.Sqrt2 - 1) / 2
	for _, c := range []struct {
		job   schema.Job
		shape []int
		input []complex128
		want  []complex128
	}{
		{
			schema.Job{ID: "interleaved", Op: schema.FFT, Layout: &schema.Layout{Stride: 2, Dist: 1}},
			[]int{2, 4}, []complex128{1, 10, 2, 20, 3, 30, 4, 40},
			[]complex128{10, -2 + 2i, -2, -2 - 2i, 100, -20 + 20i, -20, -20 - 20i},
		},
		{
			schema.Job{ID: "padding is written", Op: schema.FFT, N: []int{4}},
			[]int{3}, []complex128{1, 2, 3},
			[]complex128{6, -2 - 2i, 2, -2 + 2i},
		},
		{
			schema.Job{ID: "imaginary Nyquist bin", Op: schema.IRFFT, N: []int{8}},
			[]int{5}, []complex128{0, 1i, 2i, 3i, 4i},
			[]complex128{0, -a, 0.5, -b, 0, b, -0.5, a},
		},
		{
			schema.Job{ID: "imaginary DC bin", Op: schema.IRFFT, N: []int{8192}, Norm: schema.Forward},
			[]int{4097}, append([]complex128{1 + 100i}, make([]complex128, 4096)...),
			slices.Repeat([]complex128{1}, 8192),
		},
		{
			schema.Job{ID: "not Hermitian", Op: schema.IRFFT, Rank: 2},
			[]int{2, 2}, []complex128{1 + 1i, 2 + 2i, 3 + 3i, 4 + 4i},
			[]complex128{2.5, -0.5, -1, 0},
		},
		{
			schema.Job{ID: "a third", Op: schema.IFFT},
			[]int{3}, []complex128{1, 0, 0},
			[]complex128{1.0 / 3, 1.0 / 3, 1.0 / 3},
		},
	} {
		t.Run(c.job.ID, func(t *testing.T) {
			for _, precision := range precisions {
				// Leave large values in the device's memory, so that a step that reads unwritten memory fails.
				s.check(t, jobOf(schema.FFT, precision, []int{4}, slices.Repeat([][]complex128{{1e8, 2e8, 3e8, 4e8}}, 64)...))
				job := c.job
				dtype := precision.Real()
				if job.Op == schema.IRFFT {
					dtype = precision.Complex()
				}
				job.Input = arrayOf(dtype, c.shape, c.input...)
				result := s.check(t, &job)
				if t.Failed() {
					return
				}
				limit := 8 * newOracle(&job).epsilon
				for i, want := range c.want {
					if got := element(result.Output, i); !(cmplx.Abs(got-want) <= limit*max(1, cmplx.Abs(want))) {
						t.Fatalf("%s: element %d is %v, want %v", precision, i, got, want)
					}
				}
			}
		})
	}
}

// knownFaults runs the jobs that other FFT tools got wrong, and whose answers are too long to write down.
func (s *suite) knownFaults(t *testing.T) {
	r := seeded(1)
	for _, precision := range precisions {
		job := func(op schema.Op, arrays int, n ...int) *schema.Job {
			return jobOf(op, precision, n, noises(r, op, n, arrays)...)
		}
		t.Run("23 arrays of 256/"+string(precision), func(t *testing.T) {
			for array, worst := range s.check(t, job(schema.FFT, 23, 256)).Metrics.RoundtripMax {
				if !(worst > 0 && worst < 1e-5) {
					t.Errorf("array %d has roundtrip_max %g, want rounding errors under 1e-5", array, worst)
				}
			}
		})
		t.Run("NaN in array 6 of 1001/"+string(precision), func(t *testing.T) {
			arrays := noises(r, schema.RFFT, []int{1001}, 8)
			arrays[6][500] = cmplx.NaN()
			// The second time, launches have grown to hold all eight.
			for range 2 {
				s.checkOn(t, s.engine, jobOf(schema.RFFT, precision, []int{1001}, arrays...), statuses{6: schema.NotFinite})
			}
		})
		t.Run("misaligned second cube/"+string(precision), func(t *testing.T) {
			for range 2 {
				s.check(t, job(schema.RFFT, 2, 35, 35, 35))
			}
		})
		t.Run("reused plan/"+string(precision), func(t *testing.T) {
			for _, n := range []int{5999, 49951, 5999} {
				s.check(t, job(schema.FFT, 1, n))
			}
		})
		t.Run("no arrays/"+string(precision), func(t *testing.T) {
			for _, op := range ops {
				s.check(t, job(op, 0, 256))
			}
		})
	}
}
