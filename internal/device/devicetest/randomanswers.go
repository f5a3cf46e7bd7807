package devicetest

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fftq/fftq/schema"
)

// This file makes random jobs that measure a signal or turn it into another.

var (
	// measuringOps give spectra.
	measuringOps = []schema.Op{schema.PSD, schema.Spectrogram, schema.STFT, schema.CSD, schema.Coherence, schema.Transfer}
	// transformingOps give signals. Here, a convolution has a rank of 2.
	transformingOps = []schema.Op{schema.Resample, schema.Hilbert, schema.ISTFT, schema.Convolve, schema.Correlate}
)

func oneIn(r *rand.Rand, n int) bool { return r.IntN(n) == 0 }

func isRatio(op schema.Op) bool { return op == schema.Coherence || op == schema.Transfer }

func hasReference(op schema.Op) bool { return op == schema.CSD || isRatio(op) }

// randomAnswer returns a job of one of those operations, or of an FFT, in which everything else is random.
func randomAnswer(r *rand.Rand, op schema.Op) *schema.Job {
	arrays := pick(r, []int{1, 2, 3})
	input := randomInput(r, arrays, pick(r, []int{240, 601}))
	job := answerOn(r, op, input)
	job.Precision = pick(r, []schema.Precision{"", schema.Single, schema.Double})
	job.Verify = pick(r, append([]schema.Verify{"", ""}, levels...))
	job.Params.Gain = pick(r, []float64{0, 0, 10.2, 1e-3})
	if len(job.Input.Shape) == 2 && oneIn(r, 4) {
		job.Layout = &schema.Layout{Stride: arrays, Dist: 1}
	}
	if hasReference(op) && oneIn(r, 3) {
		reference := *input
		reference.Data = noiseOf(r, input.DType, points(input.Shape))
		job = withReference(job, reference)
	}
	if !oneIn(r, 3) {
		addAnswerSteps(r, job)
	}
	return job
}

// answerOn returns a job with random params of the operation's own. It takes an input of [arrays, samples],
// with 240 samples or more. Where the operation needs another shape or real samples, it takes some of that data as such.
func answerOn(r *rand.Rand, op schema.Op, input *schema.Array) *schema.Job {
	job := &schema.Job{Op: op, Input: *input}
	p := &job.Params
	p.FS = pick(r, []float64{1000, 44100})
	if input.DType.IsComplex() && oneIn(r, 2) {
		p.FC = new(433e3)
	}
	switch op {
	case schema.FFT:
	case schema.Resample:
		pickResampling(r, p)
	case schema.Hilbert:
		job.Input.DType = input.DType.Part()
		job.Input = firstOfEach(job.Input, len(input.Data)/input.Shape[0], pick(r, []int{1, 2, 17, 240}))
	case schema.ISTFT:
		pickSynthesis(r, job)
	case schema.Convolve, schema.Correlate:
		pickImages(r, job)
	default:
		pickMeasurement(r, job)
	}
	return job
}

// firstOfEach returns arrays of a shape. Each is the start of one of the input's, which lie so many bytes apart.
func firstOfEach(input schema.Array, bytesApart int, shape ...int) schema.Array {
	cut := input
	cut.Shape = append([]int{input.Shape[0]}, shape...)
	cut.Data = nil
	for array := range slices.Chunk(input.Data, bytesApart) {
		cut.Data = append(cut.Data, array[:points(shape)*input.DType.Size()]...)
	}
	return cut
}

// reshape makes each of the job's arrays one of a shape that has no more elements.
func reshape(job *schema.Job, shape ...int) {
	job.Input = firstOfEach(job.Input, len(job.Input.Data)/job.Input.Shape[0], shape...)
}

// pickShortFrames gives frames of which 240 samples hold many.
func pickShortFrames(r *rand.Rand, p *schema.Params) {
	p.NPerSeg = pick(r, []int{7, 16, 31})
	p.NOverlap = new(pick(r, []int{0, p.NPerSeg / 2, r.IntN(p.NPerSeg - 2)}))
	p.NFFT = pick(r, []int{p.NPerSeg, p.NPerSeg, 32, 45})
	if !oneIn(r, 3) {
		p.Window.Name = pick(r, []string{"hann", "hamming"})
		return
	}
	values := noise(r, p.NPerSeg)
	for j := range values {
		values[j] += 1.5
	}
	p.WindowValues = new(arrayOf(pick(r, realFloatTypes), []int{p.NPerSeg}, values...))
}

func pickMeasurement(r *rand.Rand, job *schema.Job) {
	p := &job.Params
	pickShortFrames(r, p)
	if job.Op == schema.STFT {
		p.Center = oneIn(r, 2)
		p.Detrend = pick(r, []string{"", "", "constant", "linear"})
		p.Scaling = pick(r, []string{"", "", "density", "spectrum"})
		return
	}
	p.Detrend = pick(r, []string{"", "linear", "none"})
	p.Scaling = pick(r, []string{"", "spectrum"})
	if hasReference(job.Op) {
		p.Reference = pick(r, []int{0, job.Input.Shape[0], schema.AllChannels})
	} else if oneIn(r, 3) {
		p.Scaling = "amplitude"
	}

	switch job.Op {
	case schema.PSD:
		p.Average = pick(r, []string{"", "max", "median", "median"})
	case schema.CSD:
		p.Average = pick(r, []string{"", "median"})
	case schema.Transfer:
		p.WithCoherence = oneIn(r, 3)
	case schema.Spectrogram:
		if !oneIn(r, 5) {
			frames := pick(r, []float64{0.1, 1, 2.4, 2.6, 7, 17, 1e4})
			p.Integrate = frames * float64(p.NPerSeg-*p.NOverlap) / p.FS
			p.Average = pick(r, []string{"", "mean", "max"})
		}
	}
}

func pickResampling(r *rand.Rand, p *schema.Params) {
	ratio := pick(r, [][2]int{{1, 2}, {3, 1}, {2, 3}, {7, 5}, {1, 50}, {147, 160}, {1, 1}})
	p.Up, p.Down = ratio[0], ratio[1]
	if oneIn(r, 3) {
		p.WindowValues = noiseArray(r, pick(r, realFloatTypes), pick(r, []int{1, 2, 9, 64, 700}))
	}
	if oneIn(r, 2) {
		p.Tune = new(*cmp.Or(p.FC, new(0.0)) + (r.Float64()-0.5)*p.FS)
		p.Position = pick(r, []*int{nil, new(12345), new(1 << 40)})
	}
}

func pickSynthesis(r *rand.Rand, job *schema.Job) {
	p := &job.Params
	pickShortFrames(r, p)
	p.Center = oneIn(r, 2)
	bins := pick(r, []int{p.NFFT, p.NFFT/2 + 1})
	reshape(job, pick(r, []int{2, 3, job.Input.Shape[1] / bins}), bins)
}

func pickImages(r *rand.Rand, job *schema.Job) {
	p := &job.Params
	image := pick(r, [][]int{{12, 20}, {13, 7}, {1, 31}, {9, 1}})
	kernel := pick(r, [][]int{{1, 1}, {3, 3}, {2, 5}, {4, 1}, {14, 32}})
	job.Rank = 2
	reshape(job, image...)
	p.Kernel = noiseArray(r, pick(r, floatTypes), kernel...)
	p.Mode = pick(r, []string{"", "full", "same"})
	if oneCoversTheOther := (image[0]-kernel[0])*(image[1]-kernel[1]) >= 0; oneCoversTheOther && oneIn(r, 3) {
		p.Mode = "valid"
	}
}

// addAnswerSteps gives the job some random steps after its operation.
func addAnswerSteps(r *rand.Rand, job *schema.Job) {
	p := &job.Params
	if p.WithCoherence {
		p.Band = randomBand(r, job)
		return
	}
	switch {
	case job.Op == schema.CSD:
		p.Value = pick(r, []string{"", "magnitude", "phase"})
	case !givesRealValues(job):
		p.Value = pick(r, []string{"", "magnitude", "power", "phase"})
	}
	p.DB = p.Value != "phase" && oneIn(r, 2)
	if p.DB && oneIn(r, 3) {
		p.DBFloor = new(-3.0)
	}
	switch {
	case slices.Contains(transformingOps, job.Op):
	case p.Value != "phase" && oneIn(r, 2):
		p.Bands = randomBands(r, job)
	case oneIn(r, 2):
		p.Band = randomBand(r, job)
	}
}

// randomBand returns a band that lies within the job's spectrum, and has a bin of any with 7 points or more.
func randomBand(r *rand.Rand, job *schema.Job) *schema.Band {
	scale := frequencyScaleOf(job)
	low, high := 0.2*r.Float64(), 0.35+0.15*r.Float64()
	if scale.twoSided {
		low -= pick(r, []float64{0, 0.5})
	}
	return &schema.Band{Low: scale.centre + low*scale.rate, High: scale.centre + high*scale.rate}
}

// randomBands returns bands that suit the job, or "" if none do.
func randomBands(r *rand.Rand, job *schema.Job) string {
	p, scale := &job.Params, frequencyScaleOf(job)
	choices := []string{""}
	if !scale.twoSided {
		choices = append(choices, "mel,1", "mel,12")
	}
	addsUpPowers := !isRatio(job.Op) && p.Scaling != "amplitude" && (p.Value != "magnitude" || job.Op == schema.CSD)
	if !addsUpPowers {
		return pick(r, choices)
	}
	if !scale.twoSided && scale.points > 30 {
		choices = append(choices, "octave,1", "octave,2", "octave,3")
	}
	band := randomBand(r, job)
	top := scale.centre + math.Floor(scale.rate/2)
	return pick(r, append(choices, fmt.Sprintf("%g:%g,%g:%g", band.Low, band.High, scale.centre, top)))
}
