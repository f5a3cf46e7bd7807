package window

import (
	"math"
	"math/bits"
	"slices"

	"github.com/fftq/fftq/internal/device/fft"
	"github.com/fftq/fftq/internal/device/simd"
)

// chebwin is the Dolph-Chebyshev window, scaled to a largest value of 1. Its
// spectrum at the frequency ω is T(cosh(a)·cos(ω/2)), where T is the Chebyshev
// polynomial of degree n-1, and a sets the height of the main lobe.
func chebwin(n int, numbers []float64) []float64 {
	attenuation := numbers[0]
	degree := n - 1
	a := math.Acosh(math.Pow(10, attenuation/20)) / float64(degree)
	sinh := math.Sinh(a / 2)

	// Any n or more samples of the spectrum give the window, followed by zeros. A power of two is quickest.
	size := 1 << bits.Len(uint(n-1))
	spectrum := make([]float64, size+2)
	for k := range size/2 + 1 {
		angle := math.Pi * float64(k) / float64(size) // ω/2
		sin := math.Sin(angle / 2)
		amplitude := chebyshev(degree, sinh*sinh*math.Cos(angle)-sin*sin)

		// Delay the middle of the window by degree/2 samples. Integers drop the whole turns exactly.
		delay := int64(k) * int64(degree) % int64(2*size)
		im, re := math.Sincos(-math.Pi * float64(delay) / float64(size))
		spectrum[2*k] = amplitude * re
		spectrum[2*k+1] = amplitude * im
	}

	plan := fft.NewReal[float64]([]int{size}, simd.Off) // the values must not depend on the level of SIMD
	padded := make([]float64, size)
	plan.Backward(padded, spectrum, make([]float64, plan.ScratchLen()))
	peak := slices.Max(padded[:(n+1)/2])
	return mirrored(n, func(i int) float64 { return padded[i] / peak })
}

// chebyshev returns the Chebyshev polynomial at 1+2h. The main lobe of a long
// window lies so close to 1 that forming that sum would lose most digits of h.
func chebyshev(degree int, h float64) float64 {
	if h > 0 {
		return math.Cosh(2 * float64(degree) * math.Asinh(math.Sqrt(h)))
	}
	return math.Cos(2 * float64(degree) * math.Asin(math.Sqrt(-h)))
}
