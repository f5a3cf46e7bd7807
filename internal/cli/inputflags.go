package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/fftq/fftq/internal/input/csv"
	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/schema"
)

type inputFlags struct {
	FS     *float64 `name:"fs" placeholder:"HZ" help:"The sample rate (default: the file's)."`
	FC     *float64 `name:"fc" placeholder:"HZ" help:"The centre frequency (default: the file's)."`
	Length count    `placeholder:"N" help:"Cut each channel into a batch of arrays of N samples."`
	Format string   `placeholder:"NAME" help:"npy, npz, wav, sigmf, csv, or raw: cu8, cs8, cs16, cf32, cf64, f32 or f64 (default: by the extension)."`
	Axis   *int     `placeholder:"N" help:"The axis of a NumPy or raw array that is time (default: the last)."`
	Shape  []int    `placeholder:"N" help:"The shape of a raw file."`
	Order  string   `enum:",C,F" default:"" placeholder:"C|F" help:"Its order (default: C)."`
	Offset int64    `placeholder:"BYTES" help:"What to skip at its start."`

	Columns    []string `placeholder:"COLUMN" help:"A table's channels, by name or by number from 1."`
	TimeColumn string   `placeholder:"COLUMN" help:"Its column of times, or none."`
	SkipRows   *int     `placeholder:"N" help:"The rows to skip at its start."`
}

// Validate negates its comparisons so that they refuse NaN too.
func (f *inputFlags) Validate() error {
	switch {
	case f.FS != nil && !(*f.FS > 0 && *f.FS < math.Inf(1)):
		return errors.New("--fs must be a rate above 0, such as 48000 or 2e6")
	case f.FC != nil && !(math.Abs(*f.FC) < math.Inf(1)):
		return errors.New("--fc must be a finite number, such as 1090e6")
	}
	return nil
}

func (f *inputFlags) options() recording.Options {
	return recording.Options{
		Format: f.Format, Shape: f.Shape, Order: f.Order, Offset: f.Offset, Axis: f.Axis, Length: int(f.Length),
		Table: csv.Options{Columns: f.Columns, TimeColumn: f.TimeColumn, SkipRows: f.SkipRows},
	}
}

// wantedFrame returns the length of a job's frames, before a short signal cuts it down. It is 0 if the operation has no frames.
func wantedFrame(job *schema.Job) int {
	use, _ := op.Find(string(job.Op)).Use(op.FrameLength.Key)
	byDefault, _ := use.Default.(int)
	return cmp.Or(job.Params.NPerSeg, byDefault)
}

// describe completes what a file says of itself with the flags, and gives it a job of its own.
func (f *inputFlags) describe(b axes.Batch, input schema.Array, isIQ bool, note func(string)) (*axes.Batch, error) {
	if f.FS != nil {
		b.Rate = *f.FS
	}
	if f.FC != nil {
		b.Center = *f.FC
	}
	switch kernelRate := b.Job.Params.FS; {
	case b.Rate == 0 && f.FC != nil && b.Center != 0:
		return nil, errors.New("--fc needs the sample rate; give --fs")
	case b.Rate == 0 && b.Center != 0:
		b.Center = 0
		note("it has a centre frequency but no sample rate, so frequencies are in cycles per sample; give --fs")
	case b.Rate != 0 && kernelRate != 0 && math.Abs(kernelRate/b.Rate-1) > 1e-3:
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
