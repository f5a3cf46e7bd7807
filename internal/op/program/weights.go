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

// Phases returns RandomPhases as a constant.
func (c *Constants) Phases(count int) *device.Constant {
	type key int
	return c.Doubles(key(count), func() []float64 { return RandomPhases(count) })
}

// valueWeights returns weights whose real parts are 1, and whose imaginary parts are random. So a sum of real numbers
// gives their plain total, and also depends on their order. With halfOf, they are doubled where a power is.
func (c *Constants) valueWeights(count, halfOf int) *device.Constant {
	type key struct{ count, halfOf int }
	return c.Doubles(key{count, halfOf}, func() []float64 {
		weights := RandomPhases(count)
		for bin := range count {
			weights[2*bin] = 1
		}
		DoubleMirrored(weights, halfOf)
		return weights
	})
}

// DoubleMirrored doubles the complex weights of the bins whose mirror images a half spectrum leaves out.
func DoubleMirrored(weights []float64, halfOf int) {
	for bin := 1; 2*bin < halfOf; bin++ {
		weights[2*bin] *= 2
		weights[2*bin+1] *= 2
	}
}

// selectionWeights returns the weights that check a Pick which only moves elements.
// Each element of the source has the weight of its new place, or 0 if it is left out.
func (c *Constants) selectionWeights(from, to device.Shape, shift bool, first int) Weights {
	type key struct {
		from, to device.Shape
		shift    bool
		first    int
	}
	// place returns where an element comes along an axis, before some are left out.
	place := func(i, axis int) int {
		if shift {
			return (i + from[axis]/2) % from[axis]
		}
		return i
	}
	out := c.Phases(to.Points())
	in := c.Doubles(key{from, to, shift, first}, func() []float64 {
		weights := make([]float64, 2*from.Points())
		for element := range from.Points() {
			line, column := element/from[2], place(element%from[2], 2)-first
			if column < 0 || column >= to[2] {
				continue
			}
			newLine := place(line/from[1], 0)*from[1] + place(line%from[1], 1)
			copy(weights[2*element:][:2], Doubles(out)[2*(newLine*to[2]+column):])
		}
		return weights
	})
	return Weights{In: in, Out: out}
}

// OverlapWeights returns the weights of a frame that is overlap-added. Those of each hop are the ones of the
// hop before, times i. So the weights of a later frame, at its place in the sum, are these times a power of i.
func OverlapWeights(hopWeights []float64, length int) []float64 {
	weights := make([]float64, 2*length)
	copy(weights, hopWeights)
	for i := len(hopWeights); i < len(weights); i += 2 {
		earlier := weights[i-len(hopWeights):]
		weights[i], weights[i+1] = -earlier[1], earlier[0]
	}
	return weights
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
