package devicetest

import (
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

type countingDevice struct {
	device.Device
	rows atomic.Int64
}

func (d *countingDevice) Run(l *device.Launch) (time.Duration, error) {
	if !isCalibration(l) {
		d.rows.Add(int64(l.Rows()))
	}
	return d.Device.Run(l)
}

// neighbours looks for arrays that are transformed in pairs, as cuFFT does
// with real ones of some odd lengths.
func (s *suite) neighbours(t *testing.T) {
	r := seeded(4)
	counter := &countingDevice{Device: s.device}
	e := engine.New(counter, s.host, engine.Options{})
	for _, n := range [][]int{
		{1}, {2}, {3}, {4}, {5}, {7}, {9}, {16}, {17}, {30}, {31}, {97}, {127}, {129}, {243}, {256}, {257},
		{2 * 131}, {1000}, {1001}, {2 * 1009}, {10007},
		{1, 15}, {15, 1}, {3, 15}, {8, 17}, {17, 22}, {3, 1001}, {5, 5, 5}, {5, 2, 6}, {3, 3, 131},
	} {
		if raceDetector && points(n) > 2000 {
			continue
		}
		eachKind(func(op schema.Op, precision schema.Precision) {
			// However the arrays are paired, a good one is beside a bad one, and a quiet one beside a loud one.
			arrays := noises(r, op, n, 9)
			spoil := func(array int, v float64) { arrays[array][r.IntN(len(arrays[array]))] = complex(v, 0) }
			spoil(2, math.NaN())
			spoil(7, math.Inf(-1))
			arrays[4], arrays[5] = times(arrays[4], 1e7), times(arrays[5], 1e-7)
			job := jobOf(op, precision, n, arrays...)
			bad := statuses{2: schema.NotFinite, 7: schema.NotFinite}
			s.checkOn(t, e, job, bad)
			// A second computation, with other neighbours, would hide a mix-up.
			if rows := counter.rows.Swap(0); rows != 9 {
				t.Errorf("%s: %d arrays were computed, want each of the 9 once", describe(job), rows)
			}
		})
	}
}

// imaginaryEdgeBins uses the sizes at which cuFFT reads the imaginary parts of
// the DC and Nyquist bins, which NumPy ignores.
func (s *suite) imaginaryEdgeBins(t *testing.T) {
	r := seeded(5)
	for _, size := range []struct{ n, arrays int }{{4096, 64}, {8192, 2}} {
		for _, precision := range precisions {
			n := []int{size.n}
			arrays := noises(r, schema.IRFFT, n, size.arrays)
			for _, bins := range arrays {
				bins[0] += 1000i
				bins[size.n/2] -= 3000i
			}
			job := jobOf(schema.IRFFT, precision, n, arrays...)
			s.run(t, s.engine, newOracle(job), nil) // lets launches grow to the whole batch
			s.check(t, job)
		}
	}
}
