package place

import (
	"maps"
	"slices"

	"github.com/fftq/fftq/schema"
)

// Inputs returns the job's input arrays, each of which has a place of its own:
// its main input, and then the others in the order of their names.
func Inputs(job *schema.Job) []*schema.Array {
	inputs := []*schema.Array{&job.Input}
	for _, name := range slices.Sorted(maps.Keys(job.Inputs)) {
		if input := job.Inputs[name]; input != nil {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// IsSelfContained reports whether all the job's arrays are in its message, and its output is to be in its result's.
func IsSelfContained(job *schema.Job) bool {
	arrays := Inputs(job)
	for _, field := range job.Params.Arrays() {
		arrays = append(arrays, *field)
	}
	isElsewhere := func(a *schema.Array) bool { return a.Blob != nil || a.File != nil || a.Direct }
	return !job.Direct && job.Output == nil && !slices.ContainsFunc(arrays, isElsewhere)
}

// CopyJob returns a copy of the job whose Inputs can be stored or loaded with no effect on the original.
// It copies no samples.
func CopyJob(job *schema.Job) *schema.Job {
	copied := *job
	copied.Inputs = maps.Clone(job.Inputs)
	for name, input := range copied.Inputs {
		if input != nil {
			copied.Inputs[name] = new(*input)
		}
	}
	return &copied
}
