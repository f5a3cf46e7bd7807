package producer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// Part is the answer to one job of a batch: some consecutive arrays, or a piece of one.
//
// A spectrum or a convolution of a long signal comes in pieces. Each has its
// stretch of Output, and the last to come has the whole array's Metrics. Of a
// psd, only the last has an Output.
type Part struct {
	First   int          // the number of the first array, the batch counted in C order
	Offset  int          // where Output begins in that array's output, in bytes
	Output  schema.Array // has one batch axis; if it has a File, a worker has written it there
	Metrics schema.Metrics
	Run     schema.Run

	InputBytes int // its share of the batch's, to show progress by
}

// decodeAnswer reads a result, and which part it answers.
func decodeAnswer(message []byte) (*schema.Result, partMeta, error) {
	meta := partMeta{First: -1} // or else any map would pass for the first part's
	result, err := schema.DecodeResult(message)
	if err != nil {
		return nil, meta, fmt.Errorf("a worker sent a result that cannot be read: %s", err.Error())
	}
	if err := msgpack.Unmarshal(result.Meta, &meta); err != nil || meta.First < 0 {
		err = fmt.Errorf("worker %q sent a result without the job's meta", result.Run.Worker)
		if result.Error != nil {
			err = fmt.Errorf("%w: %w", err, result.Error)
		}
		return nil, meta, err
	}
	return result, meta, nil
}

// open makes sure that a result is the answer to a job, and fetches its blob if it has one.
func open(ctx context.Context, q *queue.Queue, tag string, r *schema.Result, job *schema.Job) (Part, error) {
	part := Part{Output: r.Output, Metrics: r.Metrics, Run: r.Run}
	sizes, err := job.Sizes()
	switch shape := sizes.OutShape(); {
	case err != nil:
	case r.Status == schema.Failed:
		err = r.Error
	case r.Status != statusOf(r.Metrics.Status):
		err = fmt.Errorf("worker %q sent a result with status %q, which its arrays do not explain", r.Run.Worker, r.Status)
	case r.Output.DType != sizes.OutType || !slices.Equal(r.Output.Shape, shape) || len(r.Metrics.Status) != sizes.Arrays:
		err = fmt.Errorf("worker %q sent %v of %s with %d statuses; the job asks for %v of %s",
			r.Run.Worker, r.Output.Shape, r.Output.DType, len(r.Metrics.Status), shape, sizes.OutType)
	case r.Output.File != nil && (job.Output == nil || *r.Output.File != *job.Output):
		err = fmt.Errorf("worker %q has put its output in a file that the job does not name", r.Run.Worker)
	case r.Output.Blob != nil:
		part.Output.Blob = nil
		part.Output.Data, err = q.Outputs.Read(ctx, tag, r.Output.Blob)
	}
	return part, err
}

func statusOf(arrays []schema.ArrayStatus) schema.Status {
	if slices.ContainsFunc(arrays, func(s schema.ArrayStatus) bool { return s != schema.ArrayOK }) {
		return schema.Flagged
	}
	return schema.OK
}

// isLostBlob reports whether err is about a blob that has expired or was removed.
func isLostBlob(err error) bool {
	refusal, ok := errors.AsType[*schema.Error](err)
	return ok && refusal.Code == schema.NotFound && strings.HasPrefix(refusal.Message, "chunk ") // and not about a file
}
