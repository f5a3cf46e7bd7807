package devicetest

import (
	"slices"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/schema"
)

// This file plants a fault in each kind of step, in each place where an operation uses it.

// plantedFault is a fault that spoils every array of noise in a job.
type plantedFault struct {
	name   string
	op     schema.Op
	params schema.Params
	fault  fault
}

// plantedLength is the samples in each array of such a job.
const plantedLength = 320

// framed adds frames to some params. There are 19 of them, or 21 with Center.
func framed(p schema.Params) schema.Params {
	p.Window.Name = "hamming"
	p.NPerSeg, p.NFFT = 32, 32
	p.NOverlap = new(16)
	return p
}

// plantedJob has three arrays of the type. The second is silent, and so comes out right from most wrong arithmetic.
// Every device gives the others a scale.
func plantedJob(c plantedFault, dtype schema.DType) *schema.Job {
	r := seeded(60)
	loud := func() []complex128 { return times(noise(r, plantedLength), 1e12) }
	job := &schema.Job{Op: c.op, Params: c.params, Input: channelsOf(dtype, loud(), make([]complex128, plantedLength), loud())}
	switch {
	case c.op == schema.ISTFT && dtype.IsComplex():
		reshape(job, 10, 32)
	case c.op == schema.ISTFT:
		reshape(job, 18, 17)
	case c.op == schema.Hilbert:
		job.Input = channelsOf(dtype.Part(), loud(), make([]complex128, plantedLength), loud())
	case c.params.Kernel != nil && len(c.params.Kernel.Shape) == 2:
		job.Rank = 2
		reshape(job, 16, 20)
	case hasReference(c.op):
		job = withReference(job, channelsOf(dtype, loud()))
	}
	return job
}

// expectCaught runs each job on the sound device and on the faulty one. The fault must flag both arrays of noise.
func (s *suite) expectCaught(t *testing.T, faults []plantedFault) {
	for _, c := range faults {
		t.Run(string(c.op)+"/"+c.name, func(t *testing.T) {
			for _, dtype := range []schema.DType{schema.Float32, schema.Complex128} {
				job := plantedJob(c, dtype)
				if c.op == schema.Coherence { // silence has none
					job.Input.Data = noiseOf(seeded(61), dtype, points(job.Input.Shape))
				}
				statusesOn(t, s.engine, job, nil)
				result, err := s.faulty(c.fault).Run(t.Context(), job, nil)
				if err != nil {
					t.Fatal(err)
				}
				if status := result.Metrics.Status; status[0] != schema.OverTolerance || status[2] != schema.OverTolerance {
					t.Errorf("%s: the arrays are %q (%s)", describeParams(job), status, metricsOf(result.Metrics, 0))
				}
			}
		})
	}
}

// misreading changes a launch before the device gets it.
func (s *suite) misreading(change func(*device.Launch)) fault {
	return func(l *device.Launch) (time.Duration, error) {
		change(l)
		return s.device.Run(l)
	}
}

// afterTheAverage has the fault only in the stage that reads what an earlier one gave.
func (s *suite) afterTheAverage(f fault) fault {
	return func(l *device.Launch) (time.Duration, error) {
		if l.Program.Inputs[0] != program.Interim {
			return s.device.Run(l)
		}
		return f(l)
	}
}

// rotated returns a constant whose first 16 bytes come last. They are a whole number of elements of any type.
func rotated(c *device.Constant) *device.Constant {
	return &device.Constant{Data: slices.Concat(c.Data[16:], c.Data[:16])}
}

func (s *suite) framingChecksCanFail(t *testing.T) {
	noWindow := breaking(s, func(f *device.Frame) { f.Window = nil })
	late := s.misreading(func(l *device.Launch) { l.Frames.Start++ })
	lastInputLate := s.misreading(func(l *device.Launch) {
		last := &l.Inputs[len(l.Inputs)-1]
		last.Data = slices.Concat(last.Data[last.DType.Size():], make([]byte, last.DType.Size()))
	})
	trend := func(trend device.Trend) fault { return breaking(s, func(f *device.Frame) { f.Trend = trend }) }
	plain := framed(schema.Params{})
	kernel := schema.Params{Kernel: noiseArray(seeded(62), schema.Float32, 9)}
	s.expectCaught(t, []plantedFault{
		{"no window", schema.PSD, plain, noWindow},
		{"no window", schema.STFT, plain, noWindow},
		{"no window", schema.Coherence, plain, noWindow},
		{"a shifted window", schema.Spectrogram, plain, breaking(s, func(f *device.Frame) { f.Window = rotated(f.Window) })},
		{"keeps the mean", schema.PSD, plain, trend(device.NoTrend)},
		{"keeps the slope", schema.PSD, framed(schema.Params{Detrend: "linear"}), trend(device.Mean)},
		{"takes the mean away", schema.STFT, plain, trend(device.Mean)},
		{"does not reflect", schema.STFT, framed(schema.Params{Center: true}), breaking(s, func(f *device.Frame) { f.Reflect = false })},
		{"drops a sample", schema.ISTFT, plain, breaking(s, func(f *device.Frame) { f.Length-- })},
		{"starts late", schema.PSD, plain, late},
		{"starts late", schema.Correlate, kernel, late},
		{"starts late", schema.Resample, schema.Params{Down: 2}, late},
		{"starts late", schema.ISTFT, plain, late},
		{"reads the reference late", schema.Transfer, plain, lastInputLate},
		{"reads the average late", schema.PSD, framed(schema.Params{DB: true}), s.afterTheAverage(late)},
		{"reads the image late", schema.Convolve, schema.Params{Kernel: noiseArray(seeded(62), schema.Float32, 3, 3)}, lastInputLate},
		{"reads late", schema.Hilbert, schema.Params{}, lastInputLate},
	})
}

func (s *suite) valueChecksCanFail(t *testing.T) {
	taking := func(right, wrong device.Value) fault {
		return breaking(s, func(p *device.Pick) {
			if p.Value == right {
				p.Value = wrong
			}
		})
	}
	shifting := breaking(s, func(p *device.Pick) { p.Shift = p.Shift || p.Value != device.Same })
	scaling := func(by float64) fault { return breaking(s, func(step *device.Store) { step.Scale *= by }) }
	unscaled := breaking(s, func(step *device.Store) { step.Rescale = device.Rescale{} })
	halfDecibels := breaking(s, func(step *device.Store) { step.Decibels /= 2 })
	value := func(name string) schema.Params { return framed(schema.Params{Value: name}) }
	plain, db := framed(schema.Params{}), framed(schema.Params{DB: true})
	band := framed(schema.Params{Band: &schema.Band{Low: 0.1, High: 0.3}})
	envelope := schema.Params{Kernel: noiseArray(seeded(62), schema.Float32, 9), Value: "magnitude"}
	s.expectCaught(t, []plantedFault{
		{"a power for a magnitude", schema.STFT, value("magnitude"), taking(device.Magnitude, device.Power)},
		{"a power for a magnitude", schema.Correlate, envelope, taking(device.Magnitude, device.Power)},
		{"a power for a magnitude", schema.Transfer, value("magnitude"), taking(device.Magnitude, device.Power)},
		{"a magnitude for a power", schema.Spectrogram, plain, taking(device.Power, device.Magnitude)},
		{"a magnitude for a phase", schema.STFT, value("phase"), taking(device.Phase, device.Magnitude)},
		{"a magnitude for a phase", schema.CSD, value("phase"), taking(device.Phase, device.Magnitude)},
		{"misplaces magnitudes", schema.Correlate, envelope, shifting},
		{"misplaces magnitudes", schema.Hilbert, schema.Params{Value: "magnitude"}, shifting},
		{"misplaces powers", schema.STFT, value("power"), shifting},
		{"misplaces phases", schema.STFT, value("phase"), shifting},
		{"doubles the wrong bins", schema.Spectrogram, plain, breaking(s, func(p *device.Pick) { p.HalfOf += 3 })},
		{"a band one bin low", schema.Spectrogram, band, breaking(s, func(p *device.Pick) { p.First = max(0, p.First-1) })},
		{"a band one bin low", schema.PSD, band, breaking(s, func(p *device.Pick) { p.First = max(0, p.First-1) })},
		{"no shift", schema.FFT, schema.Params{Shift: true}, breaking(s, func(p *device.Pick) { p.Shift = false })},
		{"a wrong bank", schema.PSD, framed(schema.Params{Bands: "0:0.1,0.1:0.4"}), breaking(s, func(m *device.MatMul) { m.Matrix = rotated(m.Matrix) })},
		{"no gain", schema.STFT, framed(schema.Params{Gain: 1.01}), scaling(1 / 1.01)},
		{"no gain", schema.FFT, schema.Params{Gain: 1.01}, scaling(1 / 1.01)},
		{"stores slightly wrong", schema.Spectrogram, plain, scaling(1.001)},
		{"stores slightly wrong", schema.Spectrogram, db, scaling(1.01)},
		{"stores slightly wrong", schema.PSD, db, scaling(1.01)},
		{"does not rescale", schema.STFT, plain, unscaled},
		{"does not rescale", schema.STFT, db, unscaled},
		{"half the decibels", schema.STFT, db, halfDecibels},
		{"half the decibels", schema.Coherence, db, halfDecibels},
		{"a high floor", schema.STFT, db, breaking(s, func(step *device.Store) { step.Floor = 250 })},
	})
}

func (s *suite) averageChecksCanFail(t *testing.T) {
	reducing := func(change func(*device.Reduce)) fault { return breaking(s, change) }
	scalingSum := func(output int) fault {
		return reducing(func(step *device.Reduce) {
			if step.Output == output {
				step.Scale *= 1.001
			}
		})
	}
	noMaximum := reducing(func(step *device.Reduce) { step.Max = false })
	swapped := breaking(s, func(c *device.Cross) { c.Left, c.Right = c.Right, c.Left })
	plain, median := framed(schema.Params{}), framed(schema.Params{Average: "median"})
	rows := func(average string) schema.Params { return framed(schema.Params{Integrate: 16 * 8, Average: average}) }
	s.expectCaught(t, []plantedFault{
		{"averages slightly wrong", schema.Spectrogram, rows("mean"), scalingSum(0)},
		{"averages slightly wrong", schema.PSD, framed(schema.Params{Scaling: "amplitude"}), scalingSum(0)},
		{"a maximum for a mean", schema.Spectrogram, rows("mean"), reducing(func(step *device.Reduce) { step.Max = true })},
		{"a sum for a maximum", schema.Spectrogram, rows("max"), noMaximum},
		{"a sum for a maximum", schema.PSD, framed(schema.Params{Average: "max"}), noMaximum},
		{"a maximum that is slightly high", schema.Spectrogram, framed(schema.Params{Integrate: 16, Average: "max"}), scalingSum(0)},
		{"a wrong cross spectrum", schema.Coherence, plain, scalingSum(0)},
		{"a wrong power of the reference", schema.Transfer, plain, scalingSum(1)},
		{"a wrong power of the channel", schema.Coherence, plain, scalingSum(2)},
		{"conjugates the channel", schema.Transfer, plain, swapped},
		{"conjugates the frames of a median", schema.CSD, median, swapped},
		{"does not square the frames of a median", schema.PSD, median, breaking(s, func(p *device.Pick) { p.Value = device.Magnitude })},
		{"stores the frames of a median wrong", schema.PSD, median, breaking(s, func(step *device.Store) { step.Scale *= 1.001 })},
	})
}

// wrongGroupsAreCaught has 19 frames in groups of 7, where 8 are wanted. That gives as many groups.
func (s *suite) wrongGroupsAreCaught(t *testing.T) {
	job := plantedJob(plantedFault{op: schema.Spectrogram, params: framed(schema.Params{Integrate: 16 * 8})}, schema.Float32)
	faulty := &faultyDevice{s.device, breaking(s, func(step *device.Reduce) { step.Group-- })}
	// The launches of an engine's host have a fixed size, so each holds whole arrays.
	s.checkOperation(t, engine.New(faulty, faulty, engine.Options{}), job, overTolerance(0, 2))
}

func (s *suite) signalChecksCanFail(t *testing.T) {
	wrongFactor := breaking(s, func(m *device.Multiply) { m.By = rotated(m.By) })
	resampling := func(change func(*device.Resample)) fault { return breaking(s, change) }
	ratio, tuned := schema.Params{Up: 3, Down: 2}, schema.Params{Down: 4, Tune: new(0.1)}
	image, frames := schema.Params{Kernel: noiseArray(seeded(62), schema.Float32, 3, 4), Mode: "same"}, framed(schema.Params{})
	s.expectCaught(t, []plantedFault{
		{"a wrong filter", schema.Resample, ratio, resampling(func(step *device.Resample) { step.Phases = rotated(step.Phases) })},
		{"a wrong ratio", schema.Resample, ratio, resampling(func(step *device.Resample) { step.Down-- })},
		{"a wrong phase", schema.Resample, schema.Params{Up: 3, Down: 4}, resampling(func(step *device.Resample) { step.Offset = 0 })},
		{"drops taps", schema.Resample, tuned, resampling(func(step *device.Resample) { step.Taps -= 5 })},
		{"tunes late", schema.Resample, tuned, wrongFactor},
		{"stores slightly wrong", schema.Resample, tuned, breaking(s, func(step *device.Store) { step.Scale *= 1.001 })},
		{"keeps the wrong bins", schema.Hilbert, schema.Params{}, wrongFactor},
		{"flips the sign", schema.Hilbert, schema.Params{}, s.rewriting(flipSign)},
		{"a shifted window", schema.ISTFT, frames, wrongFactor},
		{"flips the sign", schema.ISTFT, frames, s.rewriting(flipSign)},
		{"adds slightly wrong", schema.ISTFT, frames, breaking(s, func(step *device.OverlapAdd) { step.Scale *= 1 + 1e-6 })},
		{"does not rescale", schema.ISTFT, frames, breaking(s, func(step *device.OverlapAdd) { step.Rescale = device.Rescale{} })},
		{"a wrong kernel", schema.Convolve, image, wrongFactor},
		{"a column off", schema.Correlate, image, breaking(s, func(p *device.Pick) { p.First++ })},
		{"does nothing", schema.Resample, ratio, doNothing},
		{"does nothing", schema.Hilbert, schema.Params{}, doNothing},
		{"does nothing", schema.ISTFT, frames, doNothing},
		{"does nothing", schema.Correlate, image, doNothing},
	})
}
