package op

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/op/window"
	"github.com/fftq/fftq/internal/sample"
)

// This file has resample's filter. It works at up times the input's rate, where only one tap in up meets
// a sample. So it is divided into up phases, and each output is the dot product of some samples and one phase.

// MaxRateFactor is the largest up and down. The filter has 20 times as many taps.
const MaxRateFactor = 1 << 18

// setRatioOfRates sets up and down, with no common factor. It replaces NewRate by them.
func (t *Task) setRatioOfRates() error {
	p := t.Params
	switch {
	case NewRate.In(p) && !t.hasRate:
		return badJob("rate needs the input's sample rate; give fs, or give up and down")
	case NewRate.In(p):
		ratio := NewRate.Of(p) / t.rate()
		if ratio > MaxRateFactor || ratio < 1.0/MaxRateFactor {
			return badJob("rate is %.12g and fs is %.12g; they may differ by a factor of %d, so resample twice", NewRate.Of(p), t.rate(), MaxRateFactor)
		}
		top, bottom := nearestFraction(ratio)
		NewRate.Remove(p)
		up.Set(p, top)
		down.Set(p, bottom)
	case !up.In(p) && !down.In(p) && !tune.In(p):
		return badJob("resample needs a rate, or up and down")
	}

	top, bottom := up.Fill(p, 1), down.Fill(p, 1)
	common, rest := top, bottom
	for rest != 0 {
		common, rest = rest, common%rest
	}
	if max(top, bottom)/common > MaxRateFactor {
		return badJob("up is %d and down is %d; without their common factor, each may be at most %d", top, bottom, MaxRateFactor)
	}
	up.Set(p, top/common)
	down.Set(p, bottom/common)
	return nil
}

// nearestFraction follows the continued fraction of a ratio, until it is exact but for rounding or its terms would pass MaxRateFactor.
func nearestFraction(ratio float64) (top, bottom int) {
	top, bottom = 1, 0
	earlierTop, earlierBottom := 0, 1
	for rest := ratio; ; {
		whole := math.Floor(rest)
		nextTop, nextBottom := whole*float64(top)+float64(earlierTop), whole*float64(bottom)+float64(earlierBottom)
		if !(max(nextTop, nextBottom) <= MaxRateFactor) {
			return max(top, 1), bottom
		}
		earlierTop, earlierBottom = top, bottom
		top, bottom = int(nextTop), int(nextBottom)
		if math.Abs(nextTop/nextBottom-ratio) <= 1e-13*ratio {
			return top, bottom
		}
		rest = 1 / (rest - whole)
	}
}

// polyphase is the form of the filter.
type polyphase struct {
	up, down int
	length   int // of the whole filter, whose middle lies on the output
	taps     int // in each phase
	window   window.Window
}

func polyphaseOf(t *Task) polyphase {
	f := polyphase{up: up.Of(t.Params), down: down.Of(t.Params), window: WindowName.Of(t.Params)}
	f.window.Symmetric = true
	switch {
	case f.up == f.down: // the samples stay as they are
		f.length = 1
	case WindowValues.In(t.Params):
		f.length = givenWindowLength(t.Params)
	default:
		f.length = 20*max(f.up, f.down) + 1
	}
	f.taps = divideUp(f.length, f.up)
	return f
}

func (f polyphase) checkWindow() error {
	if err := f.window.CheckLength(f.length); err != nil {
		return badJob("%v", err)
	}
	return nil
}

// offset is as in device.Resample.
func (f polyphase) offset() int { return (f.length - 1) / 2 % f.up }

// lead returns how many samples before the first one the first output reads.
func (f polyphase) lead() int { return f.taps - 1 - (f.length-1)/2/f.up }

// frameLength returns how many samples give up outputs. It reaches at least to the next frame's
// first output, so that only the last piece of a signal seems to end before its outputs do.
func (f polyphase) frameLength() int {
	return max(((f.up-1)*f.down+f.offset())/f.up+f.taps, f.lead()+f.down)
}

// lowPass returns the filter that scipy.signal.firwin designs: a windowed sinc, with a gain of 1 at DC.
func (f polyphase) lowPass() ([]float64, error) {
	filter := f.window.Values(f.length)
	var sum sample.KahanSum
	for i := range filter {
		if x := math.Pi * float64(i-(f.length-1)/2) / float64(max(f.up, f.down)); x != 0 {
			filter[i] *= math.Sin(x) / x
		}
		sum.Add(filter[i])
	}
	if !(math.Abs(sum.Sum) > 1e-9) {
		return nil, badJob("the window %s gives a filter that adds up to zero; use kaiser,5", f.window)
	}
	for i := range filter {
		filter[i] /= sum.Sum
	}
	return filter, nil
}

// phases returns the filter as device.Resample takes it. Only one tap in up counts, so each is multiplied by up.
func (f polyphase) phases(t *Task) ([]float64, error) {
	var filter []float64
	var err error
	switch given := WindowValues.Of(t.Params); {
	case f.up == f.down:
		filter = []float64{1}
	case given != nil:
		filter = realsOf(given)
	default:
		filter, err = f.lowPass()
	}
	phases := make([]float64, f.up*f.taps)
	for i, tap := range filter {
		phase, age := i%f.up, i/f.up
		phases[phase*f.taps+f.taps-1-age] = tap * float64(f.up)
	}
	return phases, err
}

// resampleConstants are what a device needs for blocks of one length.
type resampleConstants struct {
	*linearConstants                  // its factor is the phases
	oscillator       *device.Constant // nil without tune
}

func (f polyphase) constants(t *Task, constants *program.Constants, samples, outputs int) (resampleConstants, error) {
	type key struct {
		form             polyphase
		given            program.Fingerprint
		precision        sample.Precision
		samples, outputs int
		tunes            bool
		tuning           float64
	}
	k := key{form: f, precision: t.Precision, samples: samples, outputs: outputs, tunes: tune.In(t.Params), tuning: t.tuning()}
	if given := WindowValues.Of(t.Params); given != nil {
		k.given = constants.Fingerprint(given)
	}
	return program.Remember(constants, k, func() (c resampleConstants, bytes int, err error) {
		phases, err := f.phases(t)
		if err != nil {
			return c, 0, err
		}
		out := program.RandomPhases(outputs)
		in, gain := f.inputWeights(phases, out, samples)
		if k.tunes {
			oscillator := make([]float64, 2*samples)
			for n := range samples {
				v := oscillatorAt(k.tuning, n)
				oscillator[2*n], oscillator[2*n+1] = real(v), imag(v)
			}
			multiplyComplex(in, oscillator)
			c.oscillator = &device.Constant{Data: sample.Encode(oscillator, t.Precision)}
		}
		c.linearConstants, bytes, err = newLinearConstants(phases, t.Precision, 1, in, out, gain)
		return c, bytes + 16*samples, err
	})
}

// inputWeights spreads each output's weight over the samples that it reads. It also returns a bound on the
// filter's gain: the geometric mean of the most that one output takes in, and the most that one sample gives out.
func (f polyphase) inputWeights(phases, out []float64, samples int) (in []float64, gain float64) {
	in = make([]float64, 2*samples)
	given := make([]float64, samples)
	var mostTaken, mostGiven float64
	for i := range len(out) / 2 {
		position := i*f.down + f.offset()
		var taken float64
		for j, tap := range phases[position%f.up*f.taps:][:f.taps] {
			n := position/f.up + j
			in[2*n] += tap * out[2*i]
			in[2*n+1] += tap * out[2*i+1]
			given[n] += math.Abs(tap)
			taken += math.Abs(tap)
			mostGiven = max(mostGiven, given[n])
		}
		mostTaken = max(mostTaken, taken)
	}
	return in, math.Sqrt(mostTaken * mostGiven)
}
