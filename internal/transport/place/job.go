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
