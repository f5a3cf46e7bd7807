package cpu

import "github.com/fftq/fftq/internal/device"

func (w *workspace[T]) compare(s device.Compare) rowStep {
	if s.HalfOf > 0 {
		return w.compareHalves(s)
	}
	isComplex := w.program.Buffers[s.Want].Complex
	residuals := w.launch.Residuals[s.Index]
	return func(row int) {
		residuals[row] = w.kernels.Compare(w.buffers[s.Got], w.buffers[s.Want], isComplex, s.Scale)
	}
}

// compareHalves compares half spectra, line by line along the last axis.
func (w *workspace[T]) compareHalves(s device.Compare) rowStep {
	bins := s.HalfOf/2 + 1
	runs := binRuns(0, bins, s.HalfOf)
	return func(row int) {
		got, want := w.buffers[s.Got], w.buffers[s.Want]
		var total device.Residual
		for line := 0; line < len(want); line += 2 * bins {
			for _, run := range runs {
				r := w.kernels.Compare(complexIn(got[line:], run), complexIn(want[line:], run), true, s.Scale)
				total.Energy += run.weight * r.Energy
				total.Squares += run.weight * r.Squares
				total.Worst = max(total.Worst, r.Worst)
			}
		}
		w.launch.Residuals[s.Index][row] = total
	}
}

func (w *workspace[T]) checksum(s device.Checksum) rowStep {
	return func(row int) {
		var sums device.ChecksumSums
		sums.Sum, sums.Energies[1] = w.weightedSum(s.Out, s.OutWeights)
		if s.InWeights != nil {
			inSum, inEnergy := w.weightedSum(s.In, s.InWeights)
			sums.Sum -= inSum
			sums.Energies[0] = inEnergy
		}
		w.launch.Checksums[s.Index][row] = sums
	}
}

func (w *workspace[T]) weightedSum(r device.Ref, weights *device.Constant) (sum complex128, energy float64) {
	return w.kernels.WeightedSum(w.buffers[r], w.program.Buffers[r].Complex, device.View[float64](weights.Data))
}

func (w *workspace[T]) crossChecksum(s device.CrossChecksum) rowStep {
	weights := device.View[float64](s.Weights.Data)
	form := w.program.Buffers[s.Left]
	if form.Complex {
		return func(row int) {
			w.launch.Checksums[s.Index][row] = w.kernels.CrossSum(w.buffers[s.Left], w.buffers[s.Right], weights)
		}
	}

	// The kernel takes complex numbers.
	reals := 2 * form.Reals()
	w.scratchLen = max(w.scratchLen, 2*reals)
	return func(row int) {
		left := w.scratch[:reals]
		w.kernels.ToComplex(left, w.buffers[s.Left])
		right := left
		if s.Right != s.Left {
			right = w.scratch[reals:][:reals]
			w.kernels.ToComplex(right, w.buffers[s.Right])
		}
		w.launch.Checksums[s.Index][row] = w.kernels.CrossSum(left, right, weights)
	}
}
