package devicetest

import (
	"cmp"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/fftq/fftq/schema"
)

// operationOn returns a job with random params of the operation's own.
func operationOn(r *rand.Rand, op schema.Op, input *schema.Array) *schema.Job {
	job := &schema.Job{Op: op, Input: *input}
	p := &job.Params
	length := input.Shape[len(input.Shape)-1]
	switch op {
	case schema.Convolve, schema.Correlate:
		p.Kernel = noiseArray(r, pick(r, floatTypes), pick(r, []int{1, 2, 7, 64, 301}))
		p.Mode = pick(r, []string{"", "full", "same", "valid"})
	case schema.Matmul:
		p.Matrix = noiseArray(r, pick(r, floatTypes), length, pick(r, []int{9, 16, 65}))
	case schema.STFT:
		pickFrames(r, p, length)
		p.Center = r.IntN(2) == 0
	case schema.Spectrogram:
		pickFrames(r, p, length)
		pickScaling(r, p)
	case schema.PSD:
		pickFrames(r, p, length)
		pickScaling(r, p)
		p.Average = pick(r, []string{"", "max"})
	case schema.CSD:
		pickFrames(r, p, length)
		pickScaling(r, p)
		p.Reference = r.IntN(input.Shape[0] + 1) // 0 is the default
	}
	return job
}

func pickFrames(r *rand.Rand, p *schema.Params, length int) {
	p.NPerSeg = min(length, pick(r, []int{7, 16, 31, 100, 256, 257}))
	p.Window.Name = pick(r, []string{"hann", "hamming", "boxcar"})
	p.NOverlap = new(pick(r, []int{0, p.NPerSeg / 2, r.IntN(p.NPerSeg)}))
	p.NFFT = pick(r, []int{p.NPerSeg, p.NPerSeg, 257, 360})
}

func pickScaling(r *rand.Rand, p *schema.Params) {
	p.FS = pick(r, []float64{0, 44100})
	p.Detrend = pick(r, []string{"", "linear", "none"})
	p.Scaling = pick(r, []string{"", "spectrum"})
}

// addStepsAfter gives the job some random steps after its operation.
func addStepsAfter(r *rand.Rand, job *schema.Job) {
	p := &job.Params
	sometimes := func() bool { return r.IntN(3) == 0 }
	switch job.Op {
	case schema.PSD, schema.Spectrogram:
	case schema.CSD:
		p.Value = pick(r, []string{"", "complex", "magnitude", "phase"})
	default:
		p.Value = pick(r, []string{"", "complex", "magnitude", "power", "phase"})
	}
	p.DB = p.Value != "complex" && p.Value != "phase" && sometimes()
	if p.DB && sometimes() {
		p.DBFloor = new(-3.0)
	}
	sizes, err := job.Sizes()
	if err != nil || p.Kernel != nil {
		return
	}
	bins := sizes.Out[len(sizes.Out)-1]
	p.Shift = sometimes()
	if sometimes() {
		p.Bins = &schema.Bins{From: r.IntN(bins/4 + 1), To: pick(r, []int{0, bins - bins/4})}
		bins = cmp.Or(p.Bins.To, bins) - p.Bins.From
	}
	if p.Value != "phase" && sometimes() {
		p.Filters = randomFilters(r, bins)
	}
}

// randomFilters returns a bank whose weights are not negative, so that decibels can follow it.
func randomFilters(r *rand.Rand, bins int) *schema.Array {
	const filters = 20
	weights := noise(r, filters*bins)
	for i, w := range weights {
		weights[i] = w * cmplx.Conj(w)
	}
	return new(arrayOf(pick(r, realFloatTypes), []int{filters, bins}, weights...))
}

// randomInput returns noise of any type. Integers are scaled to be near 1.
func randomInput(r *rand.Rand, shape ...int) *schema.Array {
	input := noiseArray(r, pick(r, pick(r, [][]schema.DType{floatTypes, dtypes})), shape...)
	if isInteger(input.DType) {
		input.Offset = pick(r, []float64{0, 127.5})
		input.Scale = math.Ldexp(1, 1-8*input.DType.Part().Size())
	}
	return input
}

// randomOperation returns a job of the operation in which everything else is random.
func randomOperation(r *rand.Rand, op schema.Op) *schema.Job {
	arrays := pick(r, []int{1, 2, 5})
	length := pick(r, []int{17, 257, 1025})
	job := operationOn(r, op, randomInput(r, arrays, length))
	job.Precision = pick(r, []schema.Precision{"", schema.Single, schema.Double})
	job.Verify = pick(r, append([]schema.Verify{"", ""}, levels...))
	if r.IntN(4) == 0 {
		job.Layout = &schema.Layout{Stride: arrays, Dist: 1}
	}
	if r.IntN(3) > 0 {
		addStepsAfter(r, job)
	}
	return job
}

func (s *suite) randomOperations(t *testing.T) {
	r := seeded(20)
	jobs := 700
	if raceDetector {
		jobs = 60
	}
	choices := append([]schema.Op{schema.FFT, schema.IRFFT}, operations...)
	for range jobs {
		s.checkOperation(t, s.engine, randomOperation(r, pick(r, choices)), nil)
	}
}
