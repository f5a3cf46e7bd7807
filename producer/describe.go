package producer

import (
	"fmt"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/schema"
)

// maxDescriptionBytes leaves 1 KiB of a job's meta for its other keys.
const maxDescriptionBytes = 15 << 10

// describeBatch encodes the batch as one job, without the samples that Collect does not need.
func describeBatch(job *schema.Job) ([]byte, error) {
	described := place.CopyJob(job)
	for _, input := range place.Inputs(described) {
		input.Data = nil
		input.File = nil
	}
	sizes, err := described.Sizes()
	if err != nil {
		return nil, err
	}
	task := op.TaskOf(sizes)
	for key, value := range task.Params {
		if array, isArray := value.(*sample.Array); isArray && !task.NeedsSamplesOf(key) { // Collect takes the deferred steps
			param.SetField(param.Field(&described.Params, key), &schema.Array{DType: schema.DType(array.DType), Shape: array.Shape})
		}
	}
	description := schema.AppendJob(nil, described)
	if len(description) > maxDescriptionBytes {
		return nil, &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
			"a detached batch has %d bytes for its channels' names, its meta, and the filters or the window that are needed after its average; these need %d, so do not detach",
			maxDescriptionBytes, len(description))}
	}
	return description, nil
}
