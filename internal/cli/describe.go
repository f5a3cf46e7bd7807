package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// wantedFrame returns the length of a job's frames, before a short signal cuts it down. It is 0 if the operation has no frames.
func wantedFrame(job *schema.Job) int {
	if window := job.Params.WindowValues; window != nil && job.Op != schema.Resample {
		return sample.Product(1, window.Shape...)
	}
	use, _ := op.Find(string(job.Op)).Use(op.FrameLength.Key)
	byDefault, _ := use.Default.(int)
	return cmp.Or(job.Params.NPerSeg, byDefault)
}

// describe completes an input's job from what its file says, and notes what a user may not expect of it.
// b comes with the file's rate, centre and names, and with a job of its own that has the input's shape.
func (f *workFlags) describe(b *axes.Batch, note func(string)) error {
	job := b.Job
	var unusedCenter float64
	switch kernelRate := job.Params.FS; {
	case b.Rate == 0 && f.Input.FC != nil && b.Center != 0:
		return errors.New("--fc needs the sample rate; give --fs")
	case b.Rate == 0:
		unusedCenter, b.Center = b.Center, 0
	case kernelRate != 0 && math.Abs(kernelRate/b.Rate-1) > 1e-3:
		note(fmt.Sprintf("its rate is %g Hz and the kernel's is %g Hz; neither is resampled", b.Rate, kernelRate))
	}
	b.Unit = f.Input.Unit
	if err := f.Job.setTuning(b); err != nil {
		return err
	}
	if detrend, _ := op.Find(string(job.Op)).Use(op.Detrend.Key); b.IQ && detrend.Default != nil { // a carrier may sit at DC
		job.Params.Detrend = cmp.Or(job.Params.Detrend, op.NoDetrend)
	}
	if err := f.Job.fitPeaks(b); err != nil {
		return err
	}
	f.Job.fitRatio(job, note)
	noteShortFrames(job, note)
	noteLostSamples(job, note)
	noteMissingRate(b, unusedCenter, note)
	return nil
}

// setTuning gives the job the input's rate. It adds the centre and the position only where they are needed, so that older workers take other jobs.
func (f *jobFlags) setTuning(b *axes.Batch) error {
	params := &b.Job.Params
	params.FS = b.Rate
	for spec := range f.params.given() {
		if b.Rate == 0 && needsRate(spec) {
			return fmt.Errorf("--%s needs the sample rate; give --fs", flagName(spec))
		}
		if b.Center != 0 && op.UsesCenter(spec.Key) {
			params.FC = new(b.Center)
		}
	}
	if params.Tune != nil && b.FirstSample != 0 { // so a stretch has the phase that it has in the whole recording
		params.Position = new(b.FirstSample)
	}
	return nil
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

// useRateOfInverse is for an input that is one of fftq's own spectra. Its rate and centre are those of the signal that it
// came from, so they hold only for an inverse transform. One of another length spreads more or fewer samples over the same time.
func useRateOfInverse(b *axes.Batch, spectrum *recording.Recording) {
	if b.Job.Op == schema.ISTFT {
		return
	}
	sizes, err := b.Job.Sizes()
	if err != nil || (b.Job.Op != schema.IFFT && b.Job.Op != schema.IRFFT) {
		b.Rate, b.Center = 0, 0
		return
	}
	b.Rate *= float64(sizes.N[len(sizes.N)-1]) / float64(spectrum.SpectrumOf)
}
