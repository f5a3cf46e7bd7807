package cpu

import "github.com/fftq/fftq/internal/device"

// powerSum is the last two steps of a psd, done in one pass over each
// spectrum: a Pick of the power of every bin, and a Reduce that adds.
type powerSum struct {
	pick   device.Pick
	reduce device.Reduce
}

// powerSumOf reports whether the steps are exactly those. None may follow,
// because the pass never writes the buffer of powers.
func powerSumOf(p *device.Program, steps []device.Step) (powerSum, bool) {
	if len(steps) != 2 {
		return powerSum{}, false
	}
	pick, isPick := steps[0].(device.Pick)
	reduce, isReduce := steps[1].(device.Reduce)
	if !isPick || !isReduce {
		return powerSum{}, false
	}

	from, to := p.Buffers[pick.Src], p.Buffers[pick.Dst]
	oneAxis := from.Shape.Points() == from.Shape[2]
	everyBin := from.Shape == to.Shape && pick.First == 0 && !pick.Shift
	picksPower := from.Complex && !to.Complex && pick.Value == device.Power
	addsPower := reduce.Src == pick.Dst && !reduce.Max
	return powerSum{pick, reduce}, oneAxis && everyBin && picksPower && addsPower
}

func (w *workspace[T]) powerSum(s powerSum) rowStep {
	runs := binRuns(0, w.program.Buffers[s.pick.Src].Shape[2], s.pick.HalfOf)
	totalsOf := w.reduceTotals(s.reduce)
	return func(row int) {
		totals, spectrum := totalsOf(row), w.buffers[s.pick.Src]
		for _, run := range runs {
			factors := w.factors(s.reduce.Scale*run.weight, s.reduce.Rescale, row)
			w.kernels.AddPowers(totals[run.first:run.end], complexIn(spectrum, run), factors)
		}
	}
}
