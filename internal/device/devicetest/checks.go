package devicetest

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

func weightsOf(values []complex128) *device.Constant {
	return &device.Constant{Data: encode(schema.Complex128, values)}
}

func dot(weights, x []complex128) (sum complex128) {
	for i, v := range x {
		sum += weights[i] * v
	}
	return sum
}

func energy(x []complex128) float64 { return norm(x) * norm(x) }

// conjugateTimes returns conj(x)·y, element by element.
func conjugateTimes(x, y []complex128) []complex128 {
	products := make([]complex128, len(x))
	for i := range x {
		products[i] = cmplx.Conj(x[i]) * y[i]
	}
	return products
}

func residualOf(got, want []complex128, scale float64) device.Residual {
	r := device.Residual{Energy: energy(want)}
	for i, v := range times(got, scale) {
		square := energy([]complex128{v - want[i]})
		r.Squares += square
		r.Worst = max(r.Worst, square)
	}
	return r
}

// manyChecks has seven checksums and three comparisons in one program, out of the order of their indexes.
func (s *suite) manyChecks(t *testing.T) {
	r := seeded(42)
	// A GPU goes over a row of the last length in several rounds.
	for _, size := range []struct{ arrays, length int }{{3, 1}, {7, 300}, {2, 270_000}} {
		if raceDetector && size.length > 300 {
			continue
		}
		for _, precision := range precisions {
			inputs := []schema.Array{
				*noiseArray(r, precision.Complex(), size.arrays, size.length),
				arrayOf(precision.Complex(), []int{size.arrays, size.length}, times(noise(r, size.arrays*size.length), 1e15)...),
				*noiseArray(r, precision.Real(), size.arrays, size.length),
			}
			t.Run(fmt.Sprint(size.length, "/", precision), func(t *testing.T) {
				s.checkMeasurements(t, precision, inputs, noise(r, size.length), noise(r, size.length))
			})
		}
	}
}

// checkMeasurements takes two complex inputs and a real one, and two sets of weights.
func (s *suite) checkMeasurements(t *testing.T, precision schema.Precision, inputs []schema.Array, u, v []complex128) {
	arrays, shape := inputs[0].Shape[0], device.ShapeOf(len(u))
	p := &device.Program{
		Precision: sample.Precision(precision), Inputs: []string{"x", "y", "z"}, Outputs: []string{"z"},
		Checksums: 7, Comparisons: 3,
	}
	xRef, yRef, zRef := p.Buffer(shape, true), p.Buffer(shape, true), p.Buffer(shape, false)
	magnitudesRef := p.Buffer(shape, false)
	uWeights, vWeights := weightsOf(u), weightsOf(v)
	p.Steps = []device.Step{
		device.Load{Dst: xRef, Input: 0},
		device.Load{Dst: yRef, Input: 1},
		device.Load{Dst: zRef, Input: 2},
		device.CrossChecksum{Index: 4, Left: yRef, Right: xRef, Weights: vWeights},
		device.Compare{Index: 2, Got: zRef, Want: zRef, Scale: 3},
		device.Checksum{Index: 0, In: xRef, InWeights: uWeights, Out: yRef, OutWeights: vWeights},
		device.Checksum{Index: 3, In: zRef, InWeights: vWeights, Out: xRef, OutWeights: uWeights},
		device.Compare{Index: 0, Got: xRef, Want: yRef, Scale: 1},
		device.CrossChecksum{Index: 1, Left: xRef, Right: yRef, Weights: uWeights},
		device.Checksum{Index: 2, Out: zRef, OutWeights: uWeights},
		device.Compare{Index: 1, Got: yRef, Want: xRef, Scale: 0.25},
		device.Pick{Dst: magnitudesRef, Src: zRef, Value: device.Magnitude},
		device.CrossChecksum{Index: 5, Left: zRef, Right: magnitudesRef, Weights: uWeights},
		device.CrossChecksum{Index: 6, Left: zRef, Right: zRef, Weights: vWeights},
		device.Store{Src: zRef, Scale: 1},
	}
	l := s.launch(t, p, arrays, device.Frames{}, sourceOf(inputs[0]), sourceOf(inputs[1]), sourceOf(inputs[2]))

	// A device sums in double precision. The oracle's plain sums of long rows lose a few digits.
	const tolerance = 1e-11
	near := func(got, want float64) bool { return math.Abs(got-want) <= tolerance*want }
	for row := range arrays {
		onDevice := func(input int) []complex128 {
			return times(signalOf(inputs[input], nil, row), 1/l.Scales[input][row].Scale)
		}
		x, y, z := onDevice(0), onDevice(1), onDevice(2)
		magnitudes := slices.Clone(z)
		takeValue(magnitudes, "magnitude")
		for index, want := range []device.ChecksumSums{
			{Sum: dot(v, y) - dot(u, x), Energies: [2]float64{energy(x), energy(y)}},
			{Sum: dot(u, conjugateTimes(x, y)), Energies: [2]float64{energy(x), energy(y)}},
			{Sum: dot(u, z), Energies: [2]float64{0, energy(z)}},
			{Sum: dot(u, x) - dot(v, z), Energies: [2]float64{energy(z), energy(x)}},
			{Sum: dot(v, conjugateTimes(y, x)), Energies: [2]float64{energy(y), energy(x)}},
			{Sum: dot(u, conjugateTimes(z, magnitudes)), Energies: [2]float64{energy(z), energy(z)}},
			{Sum: dot(v, conjugateTimes(z, z)), Energies: [2]float64{energy(z), energy(z)}},
		} {
			got := l.Checksums[index][row]
			sumIsNear := cmplx.Abs(got.Sum-want.Sum) <= tolerance*norm(u)
			if !sumIsNear || !near(got.Energies[0], want.Energies[0]) || !near(got.Energies[1], want.Energies[1]) {
				t.Errorf("checksum %d of row %d is %+v, want %+v", index, row, got, want)
			}
		}
		for index, want := range []device.Residual{residualOf(x, y, 1), residualOf(y, x, 0.25), residualOf(z, z, 3)} {
			got := l.Residuals[index][row]
			if !near(got.Energy, want.Energy) || !near(got.Squares, want.Squares) || !near(got.Worst, want.Worst) {
				t.Errorf("residual %d of row %d is %+v, want %+v", index, row, got, want)
			}
		}
	}
}
