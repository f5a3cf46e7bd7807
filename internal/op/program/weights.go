package program

import (
	"math"
	"math/rand/v2"

	"github.com/fftq/fftq/internal/device"
)

// Weights are a checksum's complex doubles. Out has one for each element of the
// step's output, and In has one for each element of its input. An inverse real
// transform is linear only over the reals, so its In has one for each real and imaginary part.
type Weights struct{ In, Out *device.Constant }

// Bytes returns their size.
func (w Weights) Bytes() int { return len(w.In.Data) + len(w.Out.Data) }

// Doubles returns the numbers of a constant in double precision.
func Doubles(c *device.Constant) []float64 { return device.View[float64](c.Data) }

// RandomPhases returns complex numbers of modulus 1. The same count always gives the same numbers.
func RandomPhases(count int) []float64 {
	random := rand.New(rand.NewPCG(0x66667471, uint64(count)))
	w := make([]float64, 2*count)
	for i := 0; i < len(w); i += 2 {
		w[i+1], w[i] = math.Sincos(2 * math.Pi * random.Float64())
	}
	return w
}

// Weights returns the weights that check a transform.
func (c *Constants) Weights(t Transform) (Weights, error) {
	return Remember(c, t, func() (Weights, int, error) {
		_, output := t.Buffers()
		out := RandomPhases(output.Shape.Points())
		// The DFT matrix is symmetric, so Fᵀw is the transform of w. For a half spectrum, w is padded with zeros.
		in, err := c.FFT(out, output.Shape, t.N, t.Inverse)
		if err != nil {
			return Weights{}, 0, err
		}
		if t.Real && t.Inverse {
			in = foldWeights(in, t.N)
		}
		w := Weights{In: device.ConstantOf(in), Out: device.ConstantOf(out)}
		return w, w.Bytes(), nil
	})
}

// foldWeights turns weights g for a full Hermitian spectrum into weights for the
// real and imaginary parts of its stored half. A bin x whose mirror image is
// left out adds x·g[k] + conj(x)·g[−k].
func foldWeights(g []float64, n device.Shape) []float64 {
	at := func(i, j, k int) complex128 {
		index := 2 * ((i%n[0]*n[1]+j%n[1])*n[2] + k)
		return complex(g[index], g[index+1])
	}
	folded := make([]float64, 0, 4*n.Half().Points())
	for i := range n[0] {
		for j := range n[1] {
			for k := range n[2]/2 + 1 {
				own := at(i, j, k)
				var mirror complex128
				if k > 0 && 2*k < n[2] {
					mirror = at(n[0]-i, n[1]-j, n[2]-k)
				}
				forReal := own + mirror
				forImaginary := 1i * (own - mirror)
				folded = append(folded, real(forReal), imag(forReal), real(forImaginary), imag(forImaginary))
			}
		}
	}
	return folded
}
