package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/schema"
)

// jobFlags say what is computed. The flags of the operations' parameters come from package op's table.
type jobFlags struct {
	Op        schema.Op        `group:"Operation" enum:"${operations}" default:"${default_operation}" help:"${operation_list}."`
	Rank      int              `group:"Operation" enum:"1,2,3" default:"1" help:"How many of the last axes a plain transform takes: 1 to 3. Give 2 to convolve or correlate images."`
	N         []int            `group:"Operation" placeholder:"N" help:"A plain transform's length along each of those axes; pads with zeros or cuts."`
	Norm      schema.Norm      `group:"Operation" enum:"backward,ortho,forward" default:"backward" help:"Its scaling, as in NumPy: ${enum}."`
	Precision schema.Precision `group:"Operation" enum:",single,double" default:"" placeholder:"NAME" help:"single or double (default: the input's)."`
	Verify    schema.Verify    `group:"Operation" enum:"full,roundtrip,checksum,off" default:"full" help:"The checks on each array: ${enum}."`
	Tolerance *float64         `group:"Operation" placeholder:"ERROR" help:"The relative error above which an array is flagged (default: 8·ε·log₂N)."`

	kong.Plugins // holds params.values, for kong to fill
	params       paramFlags

	Distance distance `group:"Peaks" placeholder:"D" help:"Drop a peak that has a higher one nearer than this: a count of bins or lags, 1ms or 50Hz."`

	Every     span `group:"Spectra" placeholder:"TIME" help:"For ${averaging}: read the input as it arrives, and write one spectrum for each interval."`
	ReadAhead size `group:"Spectra" placeholder:"SIZE" help:"With --every or --integrate, the most of a pipe that may wait in memory for its results (default: 256MiB)."`
}

// addParams gives the command the parameters' flags. It must be called before the parser is made.
func (f *jobFlags) addParams() {
	f.params = newParamFlags()
	f.Plugins = kong.Plugins{f.params.values.Addr().Interface()}
}

// operationVars are the variables in the tags of jobFlags.
func operationVars() kong.Vars {
	return kong.Vars{
		"operations":        strings.Join(op.Names(nil), ","),
		"operation_list":    strings.Join(op.Names(nil), ", "),
		"default_operation": op.Find("").Name,
		"averaging":         strings.Join(op.Names(averages), ", "),
	}
}

// averages reports whether an operation gives one spectrum for a stretch of any length, as --every needs.
func averages(o *op.Operation) bool { return o.Takes(op.Average.Key) && !o.Takes(op.Integrate.Key) }

// job returns the job without its input, and without what files hold.
func (f *jobFlags) job(params param.Values) *schema.Job {
	job := &schema.Job{Op: f.Op, Rank: f.Rank, N: f.N, Norm: f.Norm, Precision: f.Precision, Verify: f.Verify, Tolerance: f.Tolerance}
	for key, value := range params {
		param.SetField(param.Field(&job.Params, key), value)
	}
	return job
}

// load returns the job with the arrays among its parameters. Its FS is the sample rate of the first kernel or matrix whose file has one.
func (f *jobFlags) load(p *program, maxBytes int) (*schema.Job, error) {
	job := f.job(f.params.scalars())
	for spec, name := range f.params.files() {
		if spec.Kind == param.Channel { // it is as long as an input, and is opened with it
			continue
		}
		r, err := recording.Load(p.ctx, name, maxBytes)
		if err != nil {
			return nil, fmt.Errorf("--%s %s: %w (flags for inputs do not apply to this file)", flagName(spec), name, err)
		}
		p.notes(name, r.Notes)
		if spec.Kind == param.WindowName {
			job.Params.WindowValues = &r.Array
			continue
		}
		param.SetField(param.Field(&job.Params, spec.Key), &r.Array)
		job.Params.FS = cmp.Or(job.Params.FS, r.Rate)
	}
	return job, nil
}
