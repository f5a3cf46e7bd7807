package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/schema"
)

// wantedFrame returns the length of a job's frames, before a short signal cuts it down. It is 0 if the operation has no frames.
func wantedFrame(job *schema.Job) int {
	use, _ := op.Find(string(job.Op)).Use(op.FrameLength.Key)
	byDefault, _ := use.Default.(int)
	return cmp.Or(job.Params.NPerSeg, byDefault)
}

// describe gives an input a job of its own, and says what a user may not expect of it.
func (f *inputFlags) describe(b axes.Batch, input schema.Array, isIQ bool, note func(string)) (*axes.Batch, error) {
	var unusedCenter float64
	switch kernelRate := b.Job.Params.FS; {
	case b.Rate == 0 && f.FC != nil && b.Center != 0:
		return nil, errors.New("--fc needs the sample rate; give --fs")
	case b.Rate == 0:
		unusedCenter, b.Center = b.Center, 0
	case kernelRate != 0 && math.Abs(kernelRate/b.Rate-1) > 1e-3:
		note(fmt.Sprintf("its rate is %g Hz and the kernel's is %g Hz; neither is resampled", b.Rate, kernelRate))
	}

	job := new(*b.Job)
	job.Input = input
	job.Params.FS = b.Rate
	if isIQ && op.Find(string(job.Op)).Takes(op.Detrend.Key) { // a carrier may sit at DC
		job.Params.Detrend = cmp.Or(job.Params.Detrend, op.NoDetrend)
	}
	noteShortFrames(job, note)
	b.Job = job
	b.IQ = isIQ
	noteMissingRate(&b, unusedCenter, note)
	return &b, nil
}

func noteShortFrames(job *schema.Job, note func(string)) {
	sizes, err := job.Sizes()
	if err != nil || sizes.Params.NPerSeg >= wantedFrame(job) {
		return
	}
	text := fmt.Sprintf("frames are %d samples long, not %d, since that is all there is", sizes.Params.NPerSeg, wantedFrame(job))
	if sizes.Arrays > sizes.In[0] {
		text += "; if time runs along the first axis, give --axis 0"
	}
	note(text)
}

// noteMissingRate says in what units an output's frequencies are, if they are not in hertz.
func noteMissingRate(b *axes.Batch, unusedCenter float64, note func(string)) {
	output, err := b.Output(0)
	switch {
	case b.Rate != 0 || err != nil:
	case unusedCenter != 0:
		note("it has a centre frequency but no sample rate, so frequencies are in cycles per sample; give --fs")
	case output.Last().Kind == op.Frequency:
		note("it has no sample rate, so frequencies are in cycles per sample; give --fs for hertz")
	}
}

// withRateOfInverse is for an input that is one of fftq's own spectra. Its rate and centre are those of the signal that it
// came from, so they hold only for an inverse transform. One of another length spreads more or fewer samples over the same time.
func withRateOfInverse(b axes.Batch, spectrum *recording.Recording) axes.Batch {
	job := *b.Job
	job.Input = spectrum.Array
	sizes, err := job.Sizes()
	if err != nil || (job.Op != schema.IFFT && job.Op != schema.IRFFT) {
		b.Rate, b.Center = 0, 0
		return b
	}
	b.Rate *= float64(sizes.N[len(sizes.N)-1]) / float64(spectrum.SpectrumOf)
	return b
}
