//go:build unix

package kernels_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/kernels"
	"github.com/fftq/fftq/internal/device/simd"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/internal/testing/guarded"
)

// trial makes the slices of one call, against guard pages. The same seed gives the same numbers.
type trial[T device.Float] struct {
	kernels.Set[T]
	t      *testing.T
	place  guarded.Place
	random *rand.Rand
}

func noise[S, T device.Float](c trial[T], count int) []S {
	x := make([]S, count)
	for i := range x {
		x[i] = S(2*c.random.Float64() - 0.75)
	}
	return guarded.Copy(c.t, c.place, x)
}

func (c trial[T]) numbers(count int) []T       { return noise[T](c, count) }
func (c trial[T]) doubles(count int) []float64 { return noise[float64](c, count) }

// samples returns the bytes of numbers of any type.
func (c trial[T]) samples(dtype sample.DType, count int) []byte {
	switch dtype {
	case sample.Float32:
		return device.Bytes(noise[float32](c, count))
	case sample.Float64:
		return device.Bytes(c.doubles(count))
	}
	data := make([]byte, count*dtype.Size())
	for i := range data {
		data[i] = byte(c.random.Uint32())
	}
	return guarded.Copy(c.t, c.place, data)
}

func widen[T device.Float](x []T, more ...float64) []float64 {
	for _, v := range x {
		more = append(more, float64(v))
	}
	return more
}

// calls returns a call of every kernel on n elements. Each returns all that the kernel gave.
func calls[T device.Float]() map[string]func(c trial[T], n int) []float64 {
	factors := kernels.Factors{Scale: 0.3, First: 4, Second: 8}
	// into calls a kernel that fills dst, and reduces one that changes a total.
	into := func(dstParts, xParts int, kernel func(c trial[T], dst, x []T)) func(trial[T], int) []float64 {
		return func(c trial[T], n int) []float64 {
			dst := c.numbers(dstParts * n)
			kernel(c, dst, c.numbers(xParts*n))
			return widen(dst)
		}
	}
	reduces := func(xParts int, kernel func(kernels.Set[T], []float64, []T, kernels.Factors), f kernels.Factors) func(trial[T], int) []float64 {
		return func(c trial[T], n int) []float64 {
			totals := c.doubles(n)
			kernel(c.Set, totals, c.numbers(xParts*n), f)
			return totals
		}
	}
	all := map[string]func(c trial[T], n int) []float64{
		"ToComplex": into(2, 1, func(c trial[T], dst, x []T) { c.ToComplex(dst, x) }),
		"ToComplex in place": into(2, 0, func(c trial[T], dst, _ []T) {
			c.ToComplex(dst, dst[len(dst)/2:])
		}),
		"Multiply":         into(2, 2, func(c trial[T], dst, x []T) { c.Multiply(dst, x, c.numbers(len(x))) }),
		"MultiplyReversed": into(2, 2, func(c trial[T], dst, x []T) { c.MultiplyReversed(dst, x, c.numbers(len(x))) }),
		"Cross":            into(2, 2, func(c trial[T], dst, x []T) { c.Cross(dst, x, c.numbers(len(x)), 2) }),
		"Powers":           into(1, 2, func(c trial[T], dst, x []T) { c.Powers(dst, x, 2) }),
		"Magnitudes":       into(1, 2, func(c trial[T], dst, x []T) { c.Magnitudes(dst, x) }),
		"Squares":          into(1, 1, func(c trial[T], dst, x []T) { c.Squares(dst, x) }),
		"Absolutes":        into(1, 1, func(c trial[T], dst, x []T) { c.Absolutes(dst, x) }),
		"Scale":            into(1, 1, func(c trial[T], dst, x []T) { c.Scale(dst, x, factors) }),
		"Decibels":         into(1, 1, func(c trial[T], dst, x []T) { c.Decibels(dst, x, 10, 0.25, -12) }),
		"AddScaled":        reduces(1, kernels.Set[T].AddScaled, factors),
		"MaxScaled":        reduces(1, kernels.Set[T].MaxScaled, factors),
		"AddPowers":        reduces(2, kernels.Set[T].AddPowers, kernels.Factors{Scale: 0.3, First: 1, Second: 1}),

		"Energy": func(c trial[T], n int) []float64 { return []float64{c.Energy(c.numbers(n))} },
		"Peak":   func(c trial[T], n int) []float64 { return []float64{c.Peak(c.doubles(n))} },
		"Dot":    func(c trial[T], n int) []float64 { return []float64{c.Dot(c.numbers(n), c.numbers(n)) / float64(n)} },
		"CrossSum": func(c trial[T], n int) []float64 {
			sums := c.CrossSum(c.numbers(2*n), c.numbers(2*n), c.doubles(2*n))
			return []float64{real(sums.Sum), imag(sums.Sum), sums.Energies[0], sums.Energies[1]}
		},
	}

	for _, dtype := range []sample.DType{
		sample.Int8, sample.Uint8, sample.Int16, sample.Uint16, sample.Int24, sample.Int32, sample.Uint32,
		sample.Int64, sample.Uint64, sample.Float32, sample.Float64,
	} {
		all["Converter of "+string(dtype)] = into(1, 0, func(c trial[T], dst, _ []T) {
			c.Converter(dtype, 0.5, 1.0/3)(dst, c.samples(dtype, len(dst)))
		})
	}

	for parts, kind := range map[int]string{1: ", real", 2: ", complex"} {
		isComplex := parts == 2
		all["Mean"+kind] = func(c trial[T], n int) []float64 {
			mean := c.Mean(c.numbers(parts*n), isComplex)
			return []float64{real(mean), imag(mean), 1}
		}
		all["Slope"+kind] = func(c trial[T], n int) []float64 {
			slope := c.Slope(c.doubles(parts*n), isComplex)
			return []float64{real(slope) * float64(n), imag(slope) * float64(n), 1}
		}
		all["SubtractLine"+kind] = func(c trial[T], n int) []float64 {
			x := c.doubles(parts * n)
			c.SubtractLine(x, isComplex, 1+2i, 0.03-0.01i)
			return x
		}
		all["Window"+kind] = func(c trial[T], n int) []float64 {
			dst := c.numbers(parts * n)
			return widen(dst, c.Window(dst, c.numbers(parts*n), c.doubles(n), isComplex, 1+2i)/float64(n))
		}
		all["WindowDoubles"+kind] = func(c trial[T], n int) []float64 {
			dst := c.numbers(parts * n)
			return widen(dst, c.WindowDoubles(dst, c.doubles(parts*n), c.doubles(n), isComplex, 1+2i)/float64(n))
		}
		all["Compare"+kind] = func(c trial[T], n int) []float64 {
			r := c.Compare(c.numbers(parts*n), c.numbers(parts*n), isComplex, 0.7)
			return []float64{r.Energy / float64(n), r.Squares / float64(n), r.Worst}
		}
		all["WeightedSum"+kind] = func(c trial[T], n int) []float64 {
			sum, energy := c.WeightedSum(c.numbers(parts*n), isComplex, c.doubles(2*n))
			return []float64{real(sum), imag(sum), energy}
		}
	}
	return all
}

// lengths has every tail, the ends of the blocks of sums, and some longer ones.
func lengths() []int {
	all := []int{255, 256, 511, 512, 513, 1023, 1024, 1025}
	for n := 1; n <= 50; n++ {
		all = append(all, n)
	}
	random := rand.New(rand.NewPCG(11, 11))
	for range 6 {
		all = append(all, 51+random.IntN(3000))
	}
	return all
}

func TestVectorLoopsAgreeWithPlainGo(t *testing.T) {
	t.Parallel()
	if len(simd.Available()) == 1 {
		t.Skip("this processor has no vector kernels")
	}
	for _, level := range simd.Available()[1:] {
		compareTwins[float32](t, level, 0x1p-23)
		compareTwins[float64](t, level, 0x1p-48) // a long plain sum loses a few bits
	}
}

func compareTwins[T device.Float](t *testing.T, level simd.Level, epsilon float64) {
	for name, call := range calls[T]() {
		t.Run(fmt.Sprintf("%s %T %s", level, T(0), name), func(t *testing.T) {
			for _, n := range lengths() {
				run := func(level simd.Level, place guarded.Place) []float64 {
					return call(trial[T]{kernels.For[T](level), t, place, rand.New(rand.NewPCG(1, uint64(n)))}, n)
				}
				want := run(simd.Off, guarded.AtEnd)
				var largest float64
				for _, v := range want {
					largest = max(largest, math.Abs(v))
				}
				for _, place := range guarded.Places {
					for i, got := range run(level, place) {
						if !(math.Abs(got-want[i]) <= 2*epsilon*max(largest, 0.1)) {
							t.Fatalf("of %d elements at place %d, result %d is %v, want %v", n, place, i, got, want[i])
						}
					}
				}
			}
		})
	}
}

func TestOutputHashIsThatOfTheDevices(t *testing.T) {
	t.Parallel()
	for _, level := range simd.Available() {
		for _, n := range lengths() {
			c := trial[float32]{kernels.For[float32](level), t, guarded.AtEnd, rand.New(rand.NewPCG(2, uint64(n)))}
			data := c.samples(sample.Uint32, n)
			if got, want := c.OutputHash(data), device.OutputHash(data); got != want {
				t.Fatalf("%s, %d words: got %#x, want %#x", level, n, got, want)
			}
		}
	}
}
