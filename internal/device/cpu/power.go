package cpu

import "github.com/fftq/fftq/internal/device"

// powerSum is the end of a psd, as one pass over each spectrum: a Weigh if
// there is one, a Pick of every bin's power, and a Reduce that sums those.
type powerSum struct {
	weigh  *device.Weigh
	pick   device.Pick
	reduce device.Reduce
}

// powerSumOf reports whether the steps are exactly that, with nothing after
// them that could miss the buffer of powers.
func powerSumOf(p *device.Program, steps []device.Step) (s powerSum, ok bool) {
	if weigh, is := steps[0].(device.Weigh); is {
		s.weigh, steps = &weigh, steps[1:]
	}
	if len(steps) != 2 {
		return s, false
	}
	var picks, reduces bool
	s.pick, picks = steps[0].(device.Pick)
	s.reduce, reduces = steps[1].(device.Reduce)
	if !picks || !reduces {
		return s, false
	}
	from, to := p.Buffers[s.pick.Src], p.Buffers[s.pick.Dst]
	everyBin := from.Shape == to.Shape && from.Shape.Points() == from.Shape[2] && s.pick.First == 0 && !s.pick.Shift
	return s, everyBin && from.Complex && !to.Complex && s.pick.Value == device.Power &&
		s.reduce.Src == s.pick.Dst && !s.reduce.Max && (s.weigh == nil || s.weigh.Out == s.pick.Src)
}

func (w *workspace[T]) powerSum(s powerSum) rowStep {
	output, bins := device.View[float64](w.Output), w.Program.Buffers[s.pick.Src].Shape[2]
	clear(output)
	var weights []pair[float64]
	if s.weigh != nil {
		weights = pairsOf(device.View[float64](s.weigh.OutWeights.Data))
	}
	doubled := min(bins, (s.pick.HalfOf+1)/2) // from bin 1 up to this one
	return func(row int, sums *device.Sums) {
		y, dst := pairsOf(w.buffers[s.pick.Src]), output[row/w.Frames.Count*bins:][:bins]
		var total weightedSum
		for k := 0; k < bins; {
			end, scale := min(k+block, bins), s.reduce.Scale
			if k == 0 && doubled > 1 {
				end = 1
			} else if k < doubled && k > 0 {
				end, scale = min(end, doubled), 2*scale
			}
			switch {
			case sums.Unit != 1:
				addPowersInUnit(dst[k:end], y[k:end], scale, sums.Unit)
				if weights != nil {
					total.add(weighComplex(y[k:end], weights[k:end]))
				}
			case weights != nil:
				total.add(weighAndAddPowers(dst[k:end], y[k:end], weights[k:end], scale))
			default:
				addPowers(dst[k:end], y[k:end], scale)
			}
			k = end
		}
		if s.weigh != nil {
			w.balance(s.weigh, &total, sums)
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

// addPowersInUnit multiplies by unit twice, as its square may be out of range.
func addPowersInUnit[T device.Float](dst []float64, y []pair[T], scale, unit float64) {
	for i, v := range y {
		a, b := float64(v.a), float64(v.b)
		dst[i] += (a*a + b*b) * scale * unit * unit
	}
}

// weighAndAddPowers is weighComplex and addPowers.
func weighAndAddPowers[T device.Float](dst []float64, y []pair[T], weights []pair[float64], scale float64) (re, im, energy float64) {
	dst, weights = dst[:len(y)], weights[:len(y)]
	for i, v := range y {
		a, b, w := float64(v.a), float64(v.b), weights[i]
		re += a*w.a - b*w.b
		im += a*w.b + b*w.a
		power := a*a + b*b
		energy += power
		dst[i] += power * scale
	}
	return re, im, energy
}
