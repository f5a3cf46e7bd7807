package kernels_test

import (
	"math"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device/kernels"
	"github.com/fftq/fftq/internal/device/simd"
)

// eachLevel runs a test at every level that the processor has.
func eachLevel(t *testing.T, test func(t *testing.T, k kernels.Set[float64])) {
	t.Helper()
	for _, level := range simd.Available() {
		t.Run(level.String(), func(t *testing.T) { test(t, kernels.For[float64](level)) })
	}
}

func ones(count int) []float64 { return slices.Repeat([]float64{1}, count) }

func TestANaNIsKeptInEveryPosition(t *testing.T) {
	const count = 38
	unit := kernels.Factors{Scale: 1, First: 1, Second: 1}
	eachLevel(t, func(t *testing.T, k kernels.Set[float64]) {
		for at := range count {
			x := ones(count)
			x[at] = math.NaN()
			fromRow, fromTotal, levels := ones(count), slices.Clone(x), ones(count)
			k.MaxScaled(fromRow, x, unit)
			k.MaxScaled(fromTotal, ones(count), unit)
			k.Decibels(levels, x, 10, 0, -300)
			for name, got := range map[string]float64{
				"Peak":                 k.Peak(x),
				"MaxScaled of a row":   fromRow[at],
				"MaxScaled of a total": fromTotal[at],
				"Decibels":             levels[at],
				"Compare, real":        k.Compare(x, ones(count), false, 1).Worst,
				"Compare, complex":     k.Compare(x, ones(count), true, 1).Worst,
			} {
				if !math.IsNaN(got) {
					t.Errorf("%s gives %v for a NaN at %d", name, got, at)
				}
			}
			if k.AllFinite(x) {
				t.Errorf("AllFinite misses a NaN at %d", at)
			}
		}
	})
}

func TestDecibelsOverTheWholeRange(t *testing.T) {
	const floor = -4000
	eachLevel(t, func(t *testing.T, k kernels.Set[float64]) {
		for x, want := range map[float64]float64{
			1: 0, 100: 20, 1e-300: -3000, 1e150: 1500, 1e300: 3000,
			1e-310: -3100, math.SmallestNonzeroFloat64: -3233.0621534311581, // denormal
			0: floor, -1: floor, math.Inf(1): math.Inf(1),
		} {
			got := make([]float64, 17)
			k.Decibels(got, slices.Repeat([]float64{x}, len(got)), 10, 0, floor)
			for i, v := range got {
				if v != want && !(math.Abs(v-want) <= 1e-15*math.Abs(want)) {
					t.Errorf("element %d: %g is %v dB, want %v", i, x, v, want)
				}
			}
		}
	})
}

func TestARowCrossedWithItselfIsReal(t *testing.T) {
	x := make([]float64, 50)
	for i := range x {
		x[i] = math.Sin(float64(i + 1))
	}
	eachLevel(t, func(t *testing.T, k kernels.Set[float64]) {
		got := make([]float64, len(x))
		k.Cross(got, x, x, 2)
		for i := 1; i < len(got); i += 2 {
			if got[i] != 0 {
				t.Errorf("element %d has the imaginary part %g", i/2, got[i])
			}
		}
	})
}

func TestAShortSlicePanicsBeforeTheVectorLoop(t *testing.T) {
	eachLevel(t, func(t *testing.T, k kernels.Set[float64]) {
		memory := make([]float64, 32)
		defer func() {
			if recover() == nil || slices.Max(memory) != 0 {
				t.Errorf("no panic, or the memory was written: %v", memory)
			}
		}()
		k.Squares(memory[:31], ones(32))
	})
}
