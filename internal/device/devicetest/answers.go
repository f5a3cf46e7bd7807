package devicetest

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

// answerOps are all that randomAnswer takes.
var answerOps = slices.Concat(measuringOps, transformingOps, []schema.Op{schema.FFT})

// fewerUnderRace returns how many random cases a test takes.
func fewerUnderRace(cases int) int {
	if raceDetector {
		return max(1, cases/10)
	}
	return cases
}

func (s *suite) randomAnswers(t *testing.T) {
	r := seeded(50)
	// No launch meets a budget of 1 ns, so each holds one row, unless the CPU adds its rows up.
	tinyBudget := engine.New(s.device, s.host, engine.Options{Budget: 1})
	for _, op := range answerOps {
		for range fewerUnderRace(35) {
			s.checkOperation(t, pick(r, []*engine.Engine{s.engine, s.engine, s.engine, tinyBudget}), randomAnswer(r, op), nil)
		}
	}
}

// longAnswers have arrays that take many launches, which begin and end within groups of frames.
func (s *suite) longAnswers(t *testing.T) {
	r := seeded(51)
	length := 26_000
	if raceDetector {
		length = 4000
	}
	frames := func(p schema.Params) schema.Params {
		p.Window.Name = "hamming"
		p.NPerSeg, p.NFFT = 16, 16
		p.NOverlap = new(8)
		return p
	}
	for _, dtype := range []schema.DType{schema.Float32, schema.Complex128} {
		signals := *noiseArray(r, dtype, 2, length)
		for _, job := range []*schema.Job{
			{Op: schema.Spectrogram, Input: signals, Params: frames(schema.Params{Integrate: 8 * 37, DB: true})},
			{Op: schema.Spectrogram, Input: signals, Params: frames(schema.Params{Integrate: 8 * 3000, Average: "max"})},
			{Op: schema.PSD, Input: signals, Params: frames(schema.Params{Average: "median"})},
			{Op: schema.Transfer, Input: signals, Params: frames(schema.Params{WithCoherence: true})},
			{Op: schema.ISTFT, Input: *noiseArray(r, dtype, 2, length/9, 9), Params: frames(schema.Params{Center: true})},
			{Op: schema.Resample, Input: signals, Params: schema.Params{Up: 3, Down: 2}},
			{Op: schema.Resample, Input: signals, Params: schema.Params{Down: 50, Tune: new(0.123), Position: new(1 << 40)}},
		} {
			// A new engine's launches grow from one row.
			s.checkOperation(t, engine.New(s.device, s.host, engine.Options{}), job, nil)
		}
	}
}

// allPairs has channels of several arrays, so that the output has three batch axes.
func (s *suite) allPairs(t *testing.T) {
	r := seeded(52)
	for _, c := range []struct{ batch, want []int }{{nil, []int{1, 1}}, {[]int{3}, []int{3, 3}}, {[]int{3, 2}, []int{3, 3, 2}}} {
		for _, op := range []schema.Op{schema.CSD, schema.Coherence, schema.Transfer} {
			job := csdOf(*noiseArray(r, pick(r, floatTypes), append(c.batch, 600)...))
			job.Op = op
			job.Params.Reference = schema.AllChannels
			shape := s.checkOperation(t, s.engine, job, nil).Output.Shape
			if !slices.Equal(shape[:len(shape)-1], c.want) {
				t.Errorf("%s: the output is %v, want the batch axes %v", describeParams(job), shape, c.want)
			}
		}
	}
}

// tonesAreMeasured needs no oracle: 0.5·cos has an amplitude of 0.5, an envelope of 0.5 and a power of 0.125.
func (s *suite) tonesAreMeasured(t *testing.T) {
	const rate, hertz, length = 8000, 1000, 2048
	tone := make([]complex128, length)
	for j := range tone {
		tone[j] = cmplx.Rect(0.5, 2*math.Pi*hertz*float64(j)/rate+1)
	}
	atTone := &schema.Band{Low: hertz, High: hertz + 1}
	for _, c := range []struct {
		op                schema.Op
		params            schema.Params
		ofReal, ofComplex float64 // every value of the output; 0 if that input is refused
	}{
		{schema.PSD, schema.Params{Scaling: "amplitude", Window: schema.Window{Name: "flattop"}, Band: atTone}, 0.5, 0.5},
		{schema.PSD, schema.Params{Scaling: "amplitude", Average: "median", Band: atTone}, 0.5, 0.5},
		{schema.PSD, schema.Params{Scaling: "amplitude", Gain: 10, DB: true, Band: atTone}, 20 * math.Log10(5), 20 * math.Log10(5)},
		{schema.Spectrogram, schema.Params{Scaling: "amplitude", Window: schema.Window{Name: "hann"}, Integrate: 0.1, Band: atTone}, 0.5, 0.5},
		{schema.PSD, schema.Params{Bands: "800:1200"}, 0.125, 0.25},
		{schema.PSD, schema.Params{Bands: "800:1200", Scaling: "spectrum", NFFT: 512, Window: schema.Window{Name: "blackmanharris"}}, 0.125, 0.25},
		{schema.PSD, schema.Params{Bands: "octave,3,1000,1001"}, 0.125, 0},
		{schema.Hilbert, schema.Params{Value: "magnitude"}, 0.5, 0},
	} {
		for _, dtype := range floatTypes {
			want := c.ofReal
			if dtype.IsComplex() {
				want = c.ofComplex
			}
			if want == 0 {
				continue
			}
			job := &schema.Job{Op: c.op, Input: arrayOf(dtype, []int{length}, tone...), Params: c.params}
			job.Params.FS = rate
			got := elements(&statusesOn(t, s.engine, job, nil).Output)
			isWrong := func(v complex128) bool { return !agreeToSixDigits(v, complex(want, 0)) }
			if len(got) == 0 || slices.ContainsFunc(got, isWrong) {
				t.Errorf("%s: got %.7g, want %.7g", describeParams(job), got, want)
			}
		}
	}
}

// istftUndoesSTFT uses a window that reaches every sample of the frames.
func (s *suite) istftUndoesSTFT(t *testing.T) {
	r := seeded(53)
	for range fewerUnderRace(40) {
		forward := &schema.Job{Op: schema.STFT, Input: *noiseArray(r, pick(r, floatTypes), 300)}
		p := &forward.Params
		pickFrames(r, p, 100)
		p.Window.Name = "hamming"
		p.Center = oneIn(r, 2)
		back := &schema.Job{Op: schema.ISTFT, Input: statusesOn(t, s.engine, forward, nil).Output, Params: *p}
		output := statusesOn(t, s.engine, back, nil).Output
		got, want := elements(&output), elements(&forward.Input)
		if hop := p.NPerSeg - *p.NOverlap; output.DType != forward.Input.DType || len(got) > len(want) || len(got) < len(want)-hop {
			t.Fatalf("%s: the inverse is %s%v", describeParams(forward), output.DType, output.Shape)
		}
		if wrongBy := mismatch(back, 0, got, want[:len(got)]); !(wrongBy <= 1e-5) {
			t.Errorf("%s: the inverse is wrong by %.3g", describeParams(forward), wrongBy)
		}
	}
}
