package place

import "github.com/fftq/fftq/schema"

// Inputs returns the job's input arrays, each of which has a place of its own.
// Their order is the same for all jobs of a batch.
func Inputs(job *schema.Job) []*schema.Array {
	return []*schema.Array{&job.Input}
}

// CopyJob returns a copy of the job whose Inputs can be stored or loaded with no effect on the original.
// It copies no samples.
func CopyJob(job *schema.Job) *schema.Job {
	return new(*job)
}
