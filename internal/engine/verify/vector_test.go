//go:build unix

package verify

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/simd"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/internal/testing/guarded"
)

func randomSamples(random *rand.Rand, dtype sample.DType, count int) []byte {
	data := make([]byte, count*dtype.Size())
	switch dtype.Part() {
	case sample.Float32:
		for i := range len(data) / 4 {
			device.View[float32](data)[i] = random.Float32() - 0.25
		}
	case sample.Float64:
		for i := range len(data) / 8 {
			device.View[float64](data)[i] = random.Float64() - 0.25
		}
	default:
		for i := range data {
			data[i] = byte(random.Uint32())
		}
	}
	return data
}

func TestKernelsAgreeWithPlainGo(t *testing.T) {
	t.Parallel()
	if len(simd.Available()) == 1 {
		t.Skip("this processor has no vector kernels")
	}
	for _, dtype := range []sample.DType{
		sample.Float32, sample.Float64, sample.Complex64, sample.Complex128, sample.Int8, sample.Uint8, sample.Int16,
		sample.Uint16, sample.Int32, sample.CInt8, sample.CUint8, sample.CInt16, sample.CUint16, sample.CInt32,
	} {
		t.Run(string(dtype), func(t *testing.T) {
			random := rand.New(rand.NewPCG(11, 11))
			for _, count := range []int{1, 15, 16, 17, 18, 31, 32, 33, 48, vectorBlock, vectorBlock + 17, 1 + random.IntN(5000)} {
				src := device.Packed(randomSamples(random, dtype, count), dtype, device.ShapeOf(count))
				compareSums(t, src, program.HostSum{Shape: src.Shape, Weights: program.RandomPhases(count)})
				src.Offset, src.Scale = 127.5, 1.0/3
				compareSums(t, src, program.HostSum{Shape: src.Shape, Weights: program.RandomPhases(count)})
				compareSums(t, src, program.HostSum{Shape: src.Shape, HalfOf: 2*count - 1, Weights: program.RandomPhases(2 * count)})
			}
		})
	}
}

func compareSums(t *testing.T, src device.Source, form program.HostSum) {
	t.Helper()
	want, wantEnergy := newHostSummer(src, form, kernelsOf(simd.Off)).sum(0, 1)
	for _, level := range simd.Available()[1:] {
		for _, place := range guarded.Places {
			src.Data, form.Weights = guarded.Copy(t, place, src.Data), guarded.Copy(t, place, form.Weights)
			got, energy := newHostSummer(src, form, kernelsOf(level)).sum(0, 1)
			if !(cmplx.Abs(got-want) <= 0x1p-48*math.Sqrt(wantEnergy) && math.Abs(energy-wantEnergy) <= 0x1p-46*wantEnergy) {
				name := fmt.Sprintf("%s, %d elements, scale %g, half of %d", level, src.Shape[2], src.Scale, form.HalfOf)
				t.Fatalf("%s: got %v and %v, want %v and %v", name, got, energy, want, wantEnergy)
			}
		}
	}
}

func TestOutputHashIsThatOfTheDevices(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(11, 11))
	for _, level := range simd.Available() {
		for count := range 70 {
			data := guarded.Copy(t, guarded.AtEnd, randomSamples(random, sample.Uint32, count))
			if got, want := kernelsOf(level).outputHash(data), device.OutputHash(data); got != want {
				t.Fatalf("%s, %d words: got %#x, want %#x", level, count, got, want)
			}
		}
	}
}
