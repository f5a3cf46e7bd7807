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
// longWindow has those of a window that Collect needs, and that is too long for a description.
func describeBatch(job *schema.Job) (description, longWindow []byte, err error) {
	described := place.CopyJob(job)
	for _, input := range place.Inputs(described) {
		input.Data = nil
		input.File = nil
	}
	sizes, err := described.Sizes()
	if err != nil {
		return nil, nil, err
	}
	task := op.TaskOf(sizes)
	for key, value := range task.Params {
		needed := key != op.WindowValues.Key && task.NeedsSamplesOf(key) // Collect takes the deferred steps
		if array, isArray := value.(*sample.Array); isArray && !needed {
			bare := &schema.Array{DType: schema.DType(array.DType), Shape: array.Shape, Offset: array.Offset, Scale: array.Scale}
			param.SetField(param.Field(&described.Params, key), bare)
		}
	}
	description = schema.AppendJob(nil, described)
	if len(description) > maxDescriptionBytes {
		return nil, nil, &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
			"a detached batch has %d bytes for its channels' names, its meta, and the filters that are needed after its average; these need %d, so do not detach",
			maxDescriptionBytes, len(description))}
	}

	window := windowToKeep(job, task)
	if window == nil {
		return description, nil, nil
	}
	described.Params.WindowValues = job.Params.WindowValues
	if len(window) <= maxDescribedWindowBytes {
		if withWindow := schema.AppendJob(nil, described); len(withWindow) <= maxDescriptionBytes {
			return withWindow, nil, nil
		}
	}
	return description, window, nil
}
