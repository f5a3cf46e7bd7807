package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/schema"
)

// count is a number above zero, where 0 would pass for the default.
type count int

func (c *count) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a whole number of 1 or more", text)
	}
	*c = count(n)
	return nil
}

// binRange is written A:B, as a slice in Python.
type binRange schema.Bins

func (r *binRange) UnmarshalText(text []byte) error {
	from, to, ok := strings.Cut(string(text), ":")
	var errs [2]error
	if from != "" {
		r.From, errs[0] = strconv.Atoi(from)
	}
	if to != "" {
		r.To, errs[1] = strconv.Atoi(to)
	}
	if !ok || errors.Join(errs[:]...) != nil || r.From < 0 || to != "" && r.To <= r.From {
		return fmt.Errorf("%q is not a range of bins like 10:200, 10: or :200", text)
	}
	return nil
}

type jobFlags struct {
	Op        schema.Op        `group:"Operation" enum:"fft,ifft,rfft,irfft,psd,spectrogram,stft,convolve,correlate,matmul" default:"fft" help:"${enum}."`
	Rank      int              `group:"Operation" enum:"1,2,3" default:"1" help:"How many of the last axes a plain transform takes: 1 to 3."`
	N         []int            `group:"Operation" placeholder:"N" help:"Its length along each of those axes; pads with zeros or cuts."`
	Norm      schema.Norm      `group:"Operation" enum:"backward,ortho,forward" default:"backward" help:"Its scaling, as in NumPy: ${enum}."`
	Precision schema.Precision `group:"Operation" enum:",single,double" default:"" placeholder:"NAME" help:"single or double (default: the input's)."`
	Verify    schema.Verify    `group:"Operation" enum:"full,roundtrip,checksum,off" default:"full" help:"The checks on each array: ${enum}."`
	Tolerance *float64         `group:"Operation" placeholder:"ERROR" help:"The relative error above which an array is flagged (default: 8·ε·log₂N)."`

	Window   schema.Window `group:"Spectra" placeholder:"NAME" help:"boxcar, hann, hamming, blackman, blackmanharris, flattop, kaiser,BETA or tukey,ALPHA; add _symmetric for MATLAB's (default: hann; tukey,0.25 for spectrogram)."`
	Nperseg  count         `group:"Spectra" placeholder:"N" help:"Samples in a frame (default: 256)."`
	Noverlap *int          `group:"Spectra" placeholder:"N" help:"Samples that frames share (default: half; an eighth for spectrogram)."`
	Nfft     count         `group:"Spectra" placeholder:"N" help:"Pad each frame with zeros to this length."`
	Detrend  string        `group:"Spectra" enum:",constant,linear,none,false" default:"" placeholder:"NAME" help:"constant, linear or none (default: constant; none for raw and SigMF I/Q)."`
	Scaling  string        `group:"Spectra" placeholder:"NAME" help:"density (default) or spectrum."`
	Average  string        `group:"Spectra" placeholder:"NAME" help:"For psd: mean (default) or max."`
	Center   bool          `group:"Spectra" help:"For stft: reflect half a frame at each end."`
	Every    span          `group:"Spectra" placeholder:"TIME" help:"For psd: read the input as it arrives, and write one spectrum for each interval."`

	Kernel string `group:"Products" placeholder:"FILE" help:"For convolve and correlate."`
	Mode   string `group:"Products" placeholder:"NAME" help:"full (default), same or valid."`
	Matrix string `group:"Products" placeholder:"FILE" help:"For matmul: [the input's length, columns]."`

	Value   string    `group:"Steps after the operation" placeholder:"NAME" help:"complex (default), magnitude, power or phase."`
	Shift   bool      `group:"Steps after the operation" help:"Put zero frequency in the middle."`
	Bins    *binRange `group:"Steps after the operation" placeholder:"A:B" help:"Keep the bins from A up to B."`
	Filters string    `group:"Steps after the operation" placeholder:"FILE[:KEY]" help:"Apply a bank of filters, [filters, bins]."`
	DB      bool      `group:"Steps after the operation" name:"db" help:"Give decibels."`
	DBFloor *float64  `group:"Steps after the operation" name:"db-floor" placeholder:"DB" help:"The lowest value (default: -1000)."`
}

// job returns the job without its input, and without the arrays that files hold.
func (f *jobFlags) job() *schema.Job {
	job := &schema.Job{
		Op: f.Op, Rank: f.Rank, N: f.N, Norm: f.Norm, Precision: f.Precision, Verify: f.Verify, Tolerance: f.Tolerance,
		Params: schema.Params{
			Window: f.Window, NPerSeg: int(f.Nperseg), NOverlap: f.Noverlap, NFFT: int(f.Nfft),
			Detrend: f.Detrend, Scaling: f.Scaling, Average: f.Average, Center: f.Center, Mode: f.Mode,
			Value: f.Value, Shift: f.Shift, Bins: (*schema.Bins)(f.Bins), DB: f.DB, DBFloor: f.DBFloor,
		},
	}
	if f.Detrend == "false" { // as SciPy spells it
		job.Params.Detrend = "none"
	}
	return job
}

// load returns the job with those arrays, and with a kernel's sample rate if it has one.
func (f *jobFlags) load(p *program, maxBytes int) (*schema.Job, error) {
	job := f.job()
	for _, file := range []struct {
		flag, name string
		array      **schema.Array
	}{{"kernel", f.Kernel, &job.Params.Kernel}, {"matrix", f.Matrix, &job.Params.Matrix}, {"filters", f.Filters, &job.Params.Filters}} {
		if file.name != "" {
			r, err := recording.Load(p.ctx, file.name, maxBytes)
			if err != nil {
				return nil, fmt.Errorf("--%s %s: %w (flags for inputs do not apply to this file)", file.flag, file.name, err)
			}
			for _, note := range r.Notes {
				p.note(file.name, note)
			}
			*file.array, job.Params.FS = &r.Array, cmp.Or(job.Params.FS, r.Rate)
		}
	}
	return job, nil
}

var isNumPy = regexp.MustCompile(`(?i)^$|\.npy$|\.npz(:.*)?$`)

// Validate finds what is wrong whatever the files hold.
func (f *jobFlags) Validate() error {
	switch convolves := f.Op == schema.Convolve || f.Op == schema.Correlate; {
	case convolves && f.Kernel == "":
		return fmt.Errorf("--op %s needs --kernel FILE", f.Op)
	case f.Op == schema.Matmul && f.Matrix == "":
		return errors.New("--op matmul needs --matrix FILE")
	case !isNumPy.MatchString(f.Matrix) || !isNumPy.MatchString(f.Filters): // a table's columns would be read as its rows
		return errors.New("--matrix and --filters take a NumPy file: FILE.npy or FILE.npz[:KEY]")
	case f.Every != 0 && f.Op != schema.PSD:
		return errors.New("--every needs --op psd")
	}
	const long = 1 << 28
	job := f.job()
	job.Input = schema.Array{DType: schema.Complex64, Shape: []int{2, 2, long}}
	if f.Op == schema.RFFT {
		job.Input.DType = schema.Float32
	}
	if f.Kernel != "" {
		job.Params.Kernel = &schema.Array{DType: schema.Float32, Shape: []int{1}}
	}
	if f.Matrix != "" {
		job.Params.Matrix = &schema.Array{DType: schema.Float32, Shape: []int{long, long}}
	}
	_, err := job.Sizes()
	if refusal, ok := errors.AsType[*schema.Error](err); ok && refusal.Code != schema.TooLarge {
		return errors.New(refusal.Message)
	}
	return nil
}
