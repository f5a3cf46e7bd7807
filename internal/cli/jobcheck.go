package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/window"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// Validate finds what is wrong whatever the files hold.
func (f *jobFlags) Validate() error {
	operation := op.Find(string(f.Op))
	if operation == nil {
		return nil // kong refuses it, and lists the operations
	}
	if err := f.checkFileNames(operation); err != nil {
		return err
	}
	if err := f.checkEvery(operation); err != nil {
		return err
	}
	if err := f.checkValues(operation); err != nil {
		return err
	}
	return f.checkWithStandIns(operation)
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

func (f *jobFlags) checkEvery(operation *op.Operation) error {
	switch {
	case f.Every == 0 || averages(operation):
		return nil
	case operation.Takes(op.Integrate.Key):
		return fmt.Errorf("--op %s takes --integrate TIME in place of --every", operation.Name)
	}
	return fmt.Errorf("--every needs --op %s", strings.Join(op.Names(averages), " or "))
}

// checkValues checks each parameter by itself, and that they go together and with the operation.
func (f *jobFlags) checkValues(operation *op.Operation) error {
	values := f.params.scalars()
	for spec := range f.params.files() {
		switch spec.Kind {
		case param.WindowName:
			op.WindowName.Set(values, window.Window{Name: "boxcar"})
		case param.Channel:
			values[spec.Key] = 1
		default:
			values[spec.Key] = &sample.Array{}
		}
	}
	if f.Distance != (distance{}) {
		values["distance"] = 1
	}
	job := op.Job{Op: operation.Name, Params: values}
	return job.Check()
}

// checkWithStandIns works out the job for an input and for arrays that suit every sound job.
func (f *jobFlags) checkWithStandIns(operation *op.Operation) error {
	if operation.ReadsFrames { // its input may say how long the frames are
		return nil
	}
	// Whether a frequency is among the input's cannot be known yet.
	job := f.job(f.params.scalars())
	job.Params.FS = job.Params.Rate
	job.Params.FC = job.Params.Tune
	job.Params.Band = nil
	job.Params.Bands = ""

	input := operation.StandInInput()
	job.Input = schema.Array{DType: schema.DType(input.DType), Shape: input.Shape}
	for spec := range f.params.files() {
		if spec.Kind == param.WindowName { // the file says how long the frames are
			return nil
		}
		if spec.StandIn != nil {
			shape := slices.Repeat(spec.StandIn, f.Rank)
			param.SetField(param.Field(&job.Params, spec.Key), &schema.Array{DType: schema.Float32, Shape: shape})
		}
	}
	_, err := job.Sizes()
	if refusal, ok := errors.AsType[*schema.Error](err); ok && refusal.Code != schema.TooLarge { // the stand-ins are huge
		return errors.New(refusal.Message)
	}
	return nil
}
