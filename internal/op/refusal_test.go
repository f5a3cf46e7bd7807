package op_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/fftq/fftq/schema"
)

// formOf returns an array with no data, which is all that Sizes reads.
func formOf(dtype schema.DType, shape ...int) *schema.Array {
	return &schema.Array{DType: dtype, Shape: shape}
}

func reals(shape ...int) *schema.Array { return formOf(schema.Float32, shape...) }

// jobOn returns a job on two channels of 1000 real samples, or on the given input.
func jobOn(name schema.Op, p schema.Params, input ...*schema.Array) *schema.Job {
	job := &schema.Job{Op: name, Params: p, Input: *reals(2, 1000)}
	if len(input) > 0 {
		job.Input = *input[0]
	}
	return job
}

func ofRank(rank int, job *schema.Job) *schema.Job {
	job.Rank = rank
	return job
}

// refusal is a job, and a part of the message that it must get.
type refusal struct {
	job  *schema.Job
	want string
}

func expectRefusals(t *testing.T, code schema.Code, refusals []refusal) {
	t.Helper()
	for _, c := range refusals {
		_, err := c.job.Sizes()
		if got, ok := errors.AsType[*schema.Error](err); !ok || got.Code != code || !strings.Contains(got.Message, c.want) {
			t.Errorf("%s: got %v, want %s with %q", c.job.Op, err, code, c.want)
		}
	}
}

type params = schema.Params

func TestRefusalsOfSpectra(t *testing.T) {
	piece := &schema.Span{Count: 1}
	expectRefusals(t, schema.BadJob, []refusal{
		{jobOn(schema.FFT, params{Gain: -1}), "gain is -1; use a factor from 1e-30 to 1e+30"},
		{jobOn(schema.PSD, params{Gain: math.NaN()}), "gain is NaN"},
		{jobOn(schema.PSD, params{FC: new(math.Inf(1))}), "fc is +Inf"},
		{jobOn(schema.PSD, params{Integrate: 1}), "psd takes no integrate, which is for spectrogram"},
		{jobOn(schema.Spectrogram, params{Integrate: -1}), "integrate is -1"},
		{jobOn(schema.Spectrogram, params{Average: "max"}), "takes average only with integrate"},
		{jobOn(schema.Spectrogram, params{Integrate: 1, Average: "median"}), "average cannot be median"},
		{jobOn(schema.CSD, params{Average: "max"}), "average cannot be max"},
		{jobOn(schema.Coherence, params{Average: "median"}), "coherence is a ratio of means"},
		{jobOn(schema.CSD, params{Scaling: "amplitude"}), "scaling cannot be amplitude"},
		{jobOn(schema.STFT, params{Scaling: "amplitude"}), "scaling cannot be amplitude"},
		{jobOn(schema.PSD, params{Scaling: "amplitude", Value: "power"}), "psd gives a magnitude"},
		{jobOn(schema.Coherence, params{Value: "phase"}), "use transfer or csd"},
		{jobOn(schema.Transfer, params{Reference: 3}), "has the channels 1 to 2"},
		{jobOn(schema.Transfer, params{Reference: -2}), "channels count from 1"},
		{jobOn(schema.Transfer, params{WithCoherence: true, DB: true}), "with_coherence takes no steps"},
		{jobOn(schema.Coherence, params{Span: piece, DB: true}), "terms that the client must finish"},
		{jobOn(schema.PSD, params{Span: piece, Average: "median", Peaks: 1}), "terms that the client must finish"},
		{jobOn(schema.PSD, params{WindowValues: reals(8), Window: schema.Window{Name: "hann"}}), "both window and window_values"},
		{jobOn(schema.PSD, params{WindowValues: reals(8), NPerSeg: 9}), "nperseg is 9, and the window has 8 values"},
		{jobOn(schema.PSD, params{WindowValues: reals(2, 4)}), "one row or column of real values"},
		{jobOn(schema.PSD, params{WindowValues: reals(0)}), "one row or column of real values"},
		{jobOn(schema.PSD, params{WindowValues: formOf(schema.Complex64, 8)}), "one row or column of real values"},
		{jobOn(schema.PSD, params{WindowValues: reals(1001)}), "1000 samples are too few for frames of 1001"},
	})
}

func TestRefusalsOfSteps(t *testing.T) {
	band := &schema.Band{Low: 0.1, High: 0.2}
	expectRefusals(t, schema.BadJob, []refusal{
		{jobOn(schema.PSD, params{Band: &schema.Band{Low: 2, High: 1}}), "its lower end must come first"},
		{jobOn(schema.PSD, params{Band: &schema.Band{Low: math.NaN(), High: 1}}), "its lower end must come first"},
		{jobOn(schema.PSD, params{Band: band, FC: new(1e6), FS: 1000}), "has no bin; the spectrum has 1000000 to 1000500 Hz"},
		{jobOn(schema.PSD, params{Band: band, Bins: &schema.Bins{To: 3}}), "both band and bins"},
		{jobOn(schema.IFFT, params{Band: band}), "band needs a spectrum of rank 1"},
		{ofRank(2, jobOn(schema.FFT, params{Band: band})), "band needs a spectrum of rank 1"},
		{jobOn(schema.Hilbert, params{Band: band}), "hilbert takes no band"},
		{jobOn(schema.PSD, params{Bands: "bark,24"}), "use mel,N[,LO,HI]"},
		{jobOn(schema.PSD, params{Bands: "mel,8"}), "need the sample rate"},
		{jobOn(schema.PSD, params{Bands: "0:0.5", Shift: true}), "both bands and shift"},
		{jobOn(schema.FFT, params{Bands: "mel,8", FS: 8000}), "use rfft in place of fft"},
		{jobOn(schema.FFT, params{Bands: "mel,8", FS: 8000}, reals(2)), "use rfft in place of fft"},
		{jobOn(schema.Coherence, params{Bands: "0:0.5"}), "coherence gives a ratio"},
		{jobOn(schema.PSD, params{Bands: "0:0.5", Scaling: "amplitude"}), "the value is a magnitude"},
		{jobOn(schema.PSD, params{Peaks: -1}), "peaks is -1"},
		{jobOn(schema.PSD, params{Peaks: 1_000_001}), "at most 1000000"},
		{jobOn(schema.PSD, params{Threshold: new(math.NaN())}), "threshold is NaN"},
		{jobOn(schema.PSD, params{Distance: 3}), "distance needs peaks or threshold"},
		{jobOn(schema.FFT, params{Peaks: 1, Value: "complex"}), "need real values"},
		{ofRank(2, jobOn(schema.FFT, params{Peaks: 1})), "need rank 1"},
	})
}

func TestRefusalsOfSignals(t *testing.T) {
	expectRefusals(t, schema.BadJob, []refusal{
		{jobOn(schema.Resample, params{}), "needs a rate, or up and down"},
		{jobOn(schema.Resample, params{Rate: 48000}), "needs the input's sample rate"},
		{jobOn(schema.Resample, params{Rate: 48000, Up: 2}), "both rate and up"},
		{jobOn(schema.Resample, params{Rate: 1, FS: 1e6}), "so resample twice"},
		{jobOn(schema.Resample, params{Up: math.MaxInt}), "each may be at most 262144"},
		{jobOn(schema.Resample, params{Down: -1}), "down is -1"},
		{jobOn(schema.Resample, params{Tune: new(433e6), FS: 1000}), "has only -500 to 500 Hz; give its centre frequency"},
		{jobOn(schema.Resample, params{Tune: new(0.1), Position: new(math.MaxInt)}), "position is 9223372036854775807"},
		{jobOn(schema.Hilbert, params{}, formOf(schema.CInt8, 100)), "I/Q is an analytic signal already"},
		{jobOn(schema.ISTFT, params{}, reals(129)), "needs [frames, bins]"},
		{jobOn(schema.ISTFT, params{}, reals(5, 100)), "has 100 bins, and frames of 256 points have 129 or 256"},
		{jobOn(schema.ISTFT, params{Center: true}, reals(1, 129)), "give more frames"},
		{jobOn(schema.ISTFT, params{Detrend: "linear"}, reals(5, 129)), "istft takes no detrend"},
		{jobOn(schema.Convolve, params{Kernel: reals(2, 2)}), "or give rank 2 for images"},
		{ofRank(2, jobOn(schema.Convolve, params{Kernel: reals(4)})), "rank 2 needs [rows, columns]"},
		{ofRank(2, jobOn(schema.Convolve, params{Kernel: reals(3, 3), Mode: "valid"})), "at least as large along both axes"},
		{ofRank(2, jobOn(schema.Correlate, params{Kernel: reals(1, 1), Span: &schema.Span{Count: 1}})), "an image is never cut"},
		{ofRank(3, jobOn(schema.Correlate, params{Kernel: reals(1, 1)}, reals(2, 2, 2))), "takes a rank of 1 or 2"},
	})
}

// These inputs have no data, so nothing of their size can have been allocated.
func TestSizesThatAreTooLarge(t *testing.T) {
	const huge = 1 << 59
	expectRefusals(t, schema.TooLarge, []refusal{
		{jobOn(schema.Resample, params{Up: 1000}, reals(huge)), "overflow a 64-bit size"},
		{jobOn(schema.ISTFT, params{NOverlap: new(0)}, reals((2*huge-1)/129, 129)), "overflow"},
		{jobOn(schema.PSD, params{Bands: "mel,4096", FS: 8000, NFFT: 1 << 20}), "use shorter frames"},
		{ofRank(2, jobOn(schema.Convolve, params{Kernel: reals(1, 2*huge-1)}, formOf(schema.Complex128, 1, 2*huge-1))), "overflows a 64-bit size"},
	})
}

func TestWhatAJobHoldsMeanwhileIsWithinItsLimit(t *testing.T) {
	const limit = 64 << 10
	withData := func(shape ...int) *schema.Array {
		a := formOf(schema.Int8, shape...)
		a.Data = make([]byte, shape[0]*shape[1])
		return a
	}
	for _, c := range []refusal{
		{jobOn(schema.PSD, params{Average: "median", NOverlap: new(255)}, withData(1, 1000)), "interim values"},
		{jobOn(schema.Spectrogram, params{Integrate: 1, NOverlap: new(255), Bins: &schema.Bins{To: 1}}, withData(1, 1000)), "interim values"},
		{jobOn(schema.Resample, params{Tune: new(0.1)}, withData(1, 2000)), "interim values"},
		{jobOn(schema.Resample, params{Down: 100_000}, withData(1, 10)), "padded input"},
		{jobOn(schema.ISTFT, params{}, withData(40, 129)), "interim values"},
		{jobOn(schema.Hilbert, params{}, withData(1, 10_000)), "output"},
		{ofRank(2, jobOn(schema.Convolve, params{Kernel: withData(1, 1000), Mode: "same"}, withData(1000, 1))), "padded input"},
	} {
		_, err := c.job.Validate(limit)
		if got, ok := errors.AsType[*schema.Error](err); !ok || got.Code != schema.TooLarge || !strings.Contains(got.Message, "the "+c.want+" would be") {
			t.Errorf("%s: got %v, want a refusal of the %s", c.job.Op, err, c.want)
		}
	}
}
