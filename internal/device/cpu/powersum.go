package cpu

import "github.com/fftq/fftq/internal/device"

// powerSum is the last steps of a psd, done in one pass over each spectrum: a
// Checksum if there is one, a Pick of the power of every bin, and a Reduce that adds.
type powerSum struct {
	checksum *device.Checksum
	pick     device.Pick
	reduce   device.Reduce
}

// powerSumOf reports whether the steps are exactly those. None may follow,
// because the pass never writes the buffer of powers.
func powerSumOf(p *device.Program, steps []device.Step) (powerSum, bool) {
	var s powerSum
	if checksum, ok := steps[0].(device.Checksum); ok {
		s.checksum = &checksum
		steps = steps[1:]
	}
	if len(steps) != 2 {
		return s, false
	}
	var isPick, isReduce bool
	s.pick, isPick = steps[0].(device.Pick)
	s.reduce, isReduce = steps[1].(device.Reduce)
	if !isPick || !isReduce {
		return s, false
	}

	from, to := p.Buffers[s.pick.Src], p.Buffers[s.pick.Dst]
	oneAxis := from.Shape.Points() == from.Shape[2]
	everyBin := from.Shape == to.Shape && s.pick.First == 0 && !s.pick.Shift
	picksPower := from.Complex && !to.Complex && s.pick.Value == device.Power
	addsPower := s.reduce.Src == s.pick.Dst && !s.reduce.Max
	checksSpectrum := s.checksum == nil || s.checksum.Out == s.pick.Src
	return s, oneAxis && everyBin && picksPower && addsPower && checksSpectrum
}

func (w *workspace[T]) powerSum(s powerSum) rowStep {
	bins := w.program.Buffers[s.pick.Src].Shape[2]
	totalsOf := w.reduceTotals(s.reduce)
	var weights []pair[float64]
	if s.checksum != nil {
		weights = weightsOf(s.checksum.OutWeights)
	}
	doubledEnd := min(bins, mirroredEnd(s.pick.HalfOf))

	return func(row int) {
		spectrum := pairsOf(w.buffers[s.pick.Src])
		dst := totalsOf(row)
		first, second := s.reduce.Rescale.Factors(w.launch.Scales, row)
		var total weightedSum
		for k := 0; k < bins; {
			// The bins from k to end are either all doubled, or none of them is.
			end := min(k+block, bins)
			scale := s.reduce.Scale
			if k == 0 && doubledEnd > 1 {
				end = 1
			} else if k > 0 && k < doubledEnd {
				end = min(end, doubledEnd)
				scale *= 2
			}
			switch {
			case first != 1 || second != 1:
				addRescaledPowers(dst[k:end], spectrum[k:end], scale, first, second)
				if weights != nil {
					total.add(sumComplex(spectrum[k:end], weights[k:end]))
				}
			case weights != nil:
				total.add(sumAndAddPowers(dst[k:end], spectrum[k:end], weights[k:end], scale))
			default:
				addPowers(dst[k:end], spectrum[k:end], scale)
			}
			k = end
		}
		if s.checksum != nil {
			w.finishChecksum(s.checksum, &total, row)
		}
	}
}

func addPowers[T device.Float](dst []float64, y []pair[T], scale float64) {
	dst = dst[:len(y)]
	for i, v := range y {
		a, b := float64(v.a), float64(v.b)
		dst[i] += (a*a + b*b) * scale
	}
}

// addRescaledPowers is addPowers with the factors of a Rescale.
func addRescaledPowers[T device.Float](dst []float64, y []pair[T], scale, first, second float64) {
	for i, v := range y {
		a, b := float64(v.a), float64(v.b)
		dst[i] += (a*a + b*b) * scale * first * second
	}
}

// sumAndAddPowers is sumComplex and addPowers in one loop.
func sumAndAddPowers[T device.Float](dst []float64, y []pair[T], weights []pair[float64], scale float64) (re, im, energy float64) {
	dst, weights = dst[:len(y)], weights[:len(y)]
	for i, v := range y {
		a, b := float64(v.a), float64(v.b)
		w := weights[i]
		re += a*w.a - b*w.b
		im += a*w.b + b*w.a
		power := a*a + b*b
		energy += power
		dst[i] += power * scale
	}
	return re, im, energy
}
