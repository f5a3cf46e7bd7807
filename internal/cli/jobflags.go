package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/schema"
)

// jobFlags say what is computed. The flags of the operations' parameters come from package op's table.
type jobFlags struct {
	Op        schema.Op        `group:"Operation" enum:"${operations}" default:"${default_operation}" help:"${enum}."`
	Rank      int              `group:"Operation" enum:"1,2,3" default:"1" help:"How many of the last axes a plain transform takes: 1 to 3."`
	N         []int            `group:"Operation" placeholder:"N" help:"Its length along each of those axes; pads with zeros or cuts."`
	Norm      schema.Norm      `group:"Operation" enum:"backward,ortho,forward" default:"backward" help:"Its scaling, as in NumPy: ${enum}."`
	Precision schema.Precision `group:"Operation" enum:",single,double" default:"" placeholder:"NAME" help:"single or double (default: the input's)."`
	Verify    schema.Verify    `group:"Operation" enum:"full,roundtrip,checksum,off" default:"full" help:"The checks on each array: ${enum}."`
	Tolerance *float64         `group:"Operation" placeholder:"ERROR" help:"The relative error above which an array is flagged (default: 8·ε·log₂N)."`

	kong.Plugins // holds params.values, for kong to fill
	params       paramFlags

	Every span `group:"Spectra" placeholder:"TIME" help:"For ${averaging}: read the input as it arrives, and write one spectrum for each interval."`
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
		"default_operation": op.Find("").Name,
		"averaging":         strings.Join(op.Names(averages), " and "),
	}
}

// averages reports whether an operation gives one spectrum for a stretch of any length, as --every needs.
func averages(o *op.Operation) bool { return o.Takes(op.Average.Key) }

// job returns the job without its input, and without the arrays that files hold.
func (f *jobFlags) job() *schema.Job {
	job := &schema.Job{Op: f.Op, Rank: f.Rank, N: f.N, Norm: f.Norm, Precision: f.Precision, Verify: f.Verify, Tolerance: f.Tolerance}
	for spec, value := range f.params.given() {
		if !spec.Kind.IsArray() {
			param.SetField(param.Field(&job.Params, spec.Key), value)
		}
	}
	return job
}

// load returns the job with those arrays. Its FS is the sample rate of the first whose file has one.
func (f *jobFlags) load(p *program, maxBytes int) (*schema.Job, error) {
	job := f.job()
	for spec, name := range f.params.files() {
		r, err := recording.Load(p.ctx, name, maxBytes)
		if err != nil {
			return nil, fmt.Errorf("--%s %s: %w (flags for inputs do not apply to this file)", flagName(spec), name, err)
		}
		p.notes(name, r.Notes)
		param.SetField(param.Field(&job.Params, spec.Key), &r.Array)
		job.Params.FS = cmp.Or(job.Params.FS, r.Rate)
	}
	return job, nil
}

// Validate finds what is wrong whatever the files hold.
func (f *jobFlags) Validate() error {
	operation := op.Find(string(f.Op))
	if operation == nil {
		return nil // kong refuses it, and lists the operations
	}
	if err := f.checkFileNames(operation); err != nil {
		return err
	}
	if f.Every != 0 && !averages(operation) {
		return fmt.Errorf("--every needs --op %s", strings.Join(op.Names(averages), " or "))
	}

	job := f.job()
	input := operation.StandInInput()
	job.Input = schema.Array{DType: schema.DType(input.DType), Shape: input.Shape}
	for spec := range f.params.files() {
		if spec.StandIn != nil {
			param.SetField(param.Field(&job.Params, spec.Key), &schema.Array{DType: schema.Float32, Shape: spec.StandIn})
		}
	}
	_, err := job.Sizes()
	if refusal, ok := errors.AsType[*schema.Error](err); ok && refusal.Code != schema.TooLarge { // the stand-ins are huge
		return errors.New(refusal.Message)
	}
	return nil
}

var numPyFile = regexp.MustCompile(`(?i)\.npy$|\.npz(:.*)?$`)

func (f *jobFlags) checkFileNames(operation *op.Operation) error {
	for _, use := range operation.Params {
		if use.Required && !f.params.isGiven(use.Spec) {
			return fmt.Errorf("--op %s needs --%s %s", operation.Name, flagName(use.Spec), use.Placeholder)
		}
	}
	for spec, name := range f.params.files() {
		if spec.Kind == param.NumPyMatrix && !numPyFile.MatchString(name) {
			return fmt.Errorf("--%s takes a NumPy file: FILE.npy or FILE.npz[:KEY]", flagName(spec))
		}
	}
	return nil
}
