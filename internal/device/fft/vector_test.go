//go:build unix

package fft

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device/simd"
	"github.com/fftq/fftq/internal/testing/guarded"
)

func vectorLevels(t *testing.T) []simd.Level {
	t.Helper()
	if len(simd.Available()) == 1 {
		t.Skip("this processor has no vector kernels")
	}
	return simd.Available()[1:]
}

// A plan uses only some of the kernels, so this test calls each one, with every kind of tail.
func TestEachPassKernelFollowsTheFormula(t *testing.T) {
	t.Parallel()
	for _, level := range vectorLevels(t) {
		checkPassKernels(t, level, kernelsUpTo[float32](level)[0])
		checkPassKernels(t, level, kernelsUpTo[float64](level)[0])
	}
}

func checkPassKernels[T Float](t *testing.T, level simd.Level, kernels *vectorKernels[T]) {
	oddRadices := []int{11, 13, maxRadix}
	for radix := 2; radix <= maxRadix; radix++ {
		if kernels.middle[radix] == nil && !slices.Contains(oddRadices, radix) {
			continue
		}
		t.Run(fmt.Sprintf("%s %T radix %d", level, T(0), radix), func(t *testing.T) {
			choice := passChoice[T]{radix, kernels}
			for count := kernels.lanes; count <= 2*kernels.lanes+1; count++ {
				if kernels.first[radix] != nil {
					checkPass(t, newPass(choice, count, 1))
				}
				checkPass(t, newPass(choice, 3, count))
				checkPass(t, newPass(choice, 1, count))
			}
		})
	}
}

func checkPass[T Float](t *testing.T, ps pass[T]) {
	t.Helper()
	r, m, s := ps.radix, ps.m, ps.s
	in := noise(2 * r * m * s)
	x, want := pair(in), make([]complex128, r*m*s)
	for i := range want {
		p, k, q := i/s/r, i/s%r, i%s
		for j := range r {
			want[i] += x[(j*m+p)*s+q] * unit(j*k%r, r, -1)
		}
		want[i] *= unit(p*k, r*m, -1)
	}
	for _, place := range guarded.Places {
		ps.twiddles, ps.roots = guarded.Copy(t, place, ps.twiddles), guarded.Copy(t, place, ps.roots)
		st := stockham[T]{n: len(want), width: 1, passes: []pass[T]{ps}, copyingPasses: 1}
		src, dst := asComplex(guarded.Copy(t, place, convert[T](in))), guarded.Copy(t, place, nans[T](len(in)))
		st.runPasses(src, asComplex(dst), src, 1)
		if e := relativeError(dst, interleave(want)); !(e <= tolerance) {
			t.Fatalf("m = %d and s = %d: the error is %.3g ε", m, s, e)
		}
	}
}

// seededShapes returns shapes that between them use every method and many tails.
func seededShapes() [][]int {
	shapes := [][]int{{1009}, {2 * 131}, {4099}, {66 * 1009}, {17, 33}, {64, 257}, {5, 9, 20}}
	// Blocks of columns that are narrower than a vector, padded, or only partly used.
	shapes = append(shapes, [][]int{{16, 1}, {22, 3}, {3, 18, 2}, {127, 7}, {131, 9}, {1100, 35}}...)
	random := rand.New(rand.NewPCG(11, 11))
	for range 60 {
		shapes = append(shapes, []int{1 + random.IntN(200)}, []int{1 + random.IntN(5000)})
	}
	return shapes
}

func TestVectorPlansAgreeWithPlainOnesAtAnyAddress(t *testing.T) {
	t.Parallel()
	levels := vectorLevels(t)
	for _, dims := range seededShapes() {
		t.Run(fmt.Sprint(dims), func(t *testing.T) {
			for _, level := range levels {
				comparePlans[float32](t, dims, level)
				comparePlans[float64](t, dims, level)
			}
		})
	}
}

func comparePlans[T Float](t *testing.T, dims []int, level simd.Level) {
	t.Helper()
	points := product(dims)
	bins := points / dims[len(dims)-1] * (dims[len(dims)-1]/2 + 1)
	compare := func(plain, vector plan[T], signalLen, spectrumLen int) {
		run := func(p plan[T], place guarded.Place) []T {
			spectrum, signal := guarded.Copy(t, place, nans[T](spectrumLen)), guarded.Copy(t, place, nans[T](signalLen))
			scratch := guarded.Copy(t, place, nans[T](p.ScratchLen()))
			p.Forward(spectrum, guarded.Copy(t, place, convert[T](noise(signalLen))), scratch)
			p.Backward(signal, guarded.Copy(t, place, convert[T](noise(spectrumLen))), scratch)
			return slices.Concat(spectrum, signal)
		}
		var want []float64
		for _, v := range run(plain, guarded.AtEnd) {
			want = append(want, float64(v))
		}
		first := run(vector, guarded.AtStart)
		if e := relativeError(first, want); !(e <= tolerance) {
			t.Errorf("%T at %s differs by %.3g ε", vector, level, e)
		}
		if !slices.Equal(first, run(vector, guarded.AtEnd)) || !slices.Equal(first, run(vector, guarded.Unaligned)) {
			t.Errorf("%T at %s gives other bytes at another address", vector, level)
		}
	}
	compare(NewComplex[T](dims, simd.Off), NewComplex[T](dims, level), 2*points, 2*points)
	compare(NewReal[T](dims, simd.Off), NewReal[T](dims, level), points, 2*bins)
}

// Single precision is measured against double, and double by its round trip.
func TestVectorPlansLoseAtMostATenthMore(t *testing.T) {
	t.Parallel()
	levels := vectorLevels(t)
	for _, n := range []int{
		32, 64, 128, 256, 512, 1024, 2048, 4096, 1 << 13, 1 << 16, 81, 100, 343, 400, 441, 1000, 1001, 1009, 1920, 10007, 44100, 66 * 1009,
	} {
		plain := errorsAt(n, simd.Off)
		for _, level := range levels {
			for name, e := range errorsAt(n, level) {
				if !(e <= 1.1*plain[name]) {
					t.Errorf("%d points, %s: the error is %.3g ε with %s, and %.3g ε in plain Go", n, name, e, level, plain[name])
				}
			}
		}
	}
}

// errorsAt returns the mean errors over enough arrays for chance to play no part.
func errorsAt(n int, level simd.Level) map[string]float64 {
	dims := []int{n}
	arrays := max(1, 20000/n)
	errors := map[string]float64{}
	measure := func(kind string, single plan[float32], double plan[float64], signalLen, spectrumLen int) {
		for x := range slices.Chunk(noise(arrays*signalLen), signalLen) {
			got, want, back := make([]float32, spectrumLen), make([]float64, spectrumLen), make([]float64, signalLen)
			scratch := make([]float64, double.ScratchLen())
			single.Forward(got, convert[float32](x), make([]float32, single.ScratchLen()))
			double.Forward(want, x, scratch)
			double.Backward(back, want, scratch)
			var squares, energy float64
			for i, v := range x {
				d := math.FMA(v, -float64(n), back[i]) / float64(n)
				squares, energy = squares+d*d, energy+v*v
			}
			errors[kind+" single"] += relativeError(got, want) / float64(arrays)
			errors[kind+" double"] += math.Sqrt(squares/energy) / 0x1p-52 / float64(arrays)
		}
	}
	measure("complex", NewComplex[float32](dims, level), NewComplex[float64](dims, level), 2*n, 2*n)
	measure("real", NewReal[float32](dims, level), NewReal[float64](dims, level), n, 2*(n/2+1))
	return errors
}
