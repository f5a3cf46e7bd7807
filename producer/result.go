package producer

import (
	"context"
	"fmt"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// Part is the answer to some of a batch: consecutive arrays, or a piece of one.
//
// A spectrum or a convolution of a long signal comes in pieces. Each has its
// stretch of Output, and the last to come has the whole array's Metrics. Of an
// average, such as a psd, only the piece that completes it has an Output.
//
// If the job finds peaks, Output is some rows of their table, or has no shape. The arrays' numbers in it
// count from First, and its indexes from the start of an array. An array's peaks may come in several parts.
type Part struct {
	First   int          // the number of the first array, the batch counted in C order
	Offset  int          // where Output begins in that array's output, in bytes
	Output  schema.Array // has one batch axis; if it has a File, a worker has written it there
	Metrics schema.Metrics
	Run     schema.Run

	InputBytes int // how much of the batch's input this part answers, to show progress by

	// Way is how the samples travelled: "direct", "reference" if they stayed in their
	// files, or "stored". If only the input stayed in its file, it is the way of a large output.
	// WhyStored says, for a person, why the samples were not sent directly.
	Way, WhyStored string
}

// decodeResult reads a result, and the meta that says which job it answers.
// It does not wrap a decoding error, because callers take a *schema.Error to mean that a job failed.
func decodeResult(message []byte) (*schema.Result, jobMeta, error) {
	result, err := schema.DecodeResult(message)
	if err != nil {
		return nil, jobMeta{}, fmt.Errorf("a worker sent a result that cannot be read: %s", err.Error())
	}
	if meta, ok := decodeMeta(result.Meta); ok {
		return result, meta, nil
	}
	err = fmt.Errorf("worker %q sent a result without the job's meta", result.Run.Worker)
	if result.Error != nil {
		err = fmt.Errorf("%w: %w", err, result.Error)
	}
	return nil, jobMeta{}, err
}

// loadPart checks a job's result, and fetches its output. It leaves the result as it is.
func loadPart(ctx context.Context, q *queue.Queue, tag string, job *schema.Job, result *schema.Result) (Part, error) {
	if err := checkResult(job, result); err != nil {
		return Part{}, err
	}
	part := Part{Output: result.Output, Metrics: result.Metrics, Run: result.Run}
	err := outputPlaces(q, tag).Of(&part.Output).Load(ctx, &part.Output)
	if err == nil {
		err = checkPeaks(job, &part)
	}
	return part, err
}

// checkPeaks refuses a table of peaks that lacks rows, or that names an array or a value which the job does not have.
func checkPeaks(job *schema.Job, part *Part) error {
	if job.Params.Peaks == 0 && job.Params.Threshold == nil {
		return nil
	}
	sizes, err := job.Sizes()
	if err != nil {
		return err
	}
	table := peaks.TableOf(part.Output.Data)
	fits := len(part.Output.Data) == part.Output.Shape[0]*peaks.RowBytes
	for row := 0; fits && row < table.Len(); row++ {
		array, peak := table.Row(row)
		// A piece's candidates also name the places just outside it.
		fits = array >= 0 && array < sizes.Arrays && peak.Index >= -1 && peak.Index <= sizes.OutBytes/sizes.OutType.Size()
	}
	if !fits {
		return fmt.Errorf("worker %q sent a table of peaks that does not fit the job", part.Run.Worker)
	}
	return nil
}

// checkResult returns the error of a job that failed, or says how the result is not what the job asks for.
func checkResult(job *schema.Job, result *schema.Result) error {
	sizes, err := job.Sizes()
	if err != nil {
		return err
	}
	if result.Status == schema.Failed {
		return result.Error
	}
	worker := result.Run.Worker
	statuses := result.Metrics.Status
	if result.Status != statusOf(statuses) {
		return fmt.Errorf("worker %q sent a result with status %q, which its arrays do not explain", worker, result.Status)
	}
	output := &result.Output
	dtype, shape := sizes.OutType, sizes.OutShape()
	if task := op.TaskOf(sizes); task.Peaks != nil {
		dtype, shape = schema.Float64, []int{sizes.Arrays * task.MaxResultBytes() / peaks.RowBytes, peaks.Columns}
		if len(output.Shape) > 0 { // it may have fewer rows
			shape[0] = min(shape[0], output.Shape[0])
		}
	}
	if output.DType != dtype || !slices.Equal(output.Shape, shape) || len(statuses) != sizes.Arrays {
		return fmt.Errorf("worker %q sent %v of %s with %d statuses; the job asks for %v of %s",
			worker, output.Shape, output.DType, len(statuses), shape, dtype)
	}
	return checkOutputPlace(job, result)
}

// statusOf returns the status of a job whose arrays have these statuses.
func statusOf(arrays []schema.ArrayStatus) schema.Status {
	for _, status := range arrays {
		if status != schema.ArrayOK {
			return schema.Flagged
		}
	}
	return schema.OK
}

// isInputNotFound reports whether the worker did not find an input or a param of the job.
// If it got as far as a launch it had them all, and what it did not find is the output's file.
func isInputNotFound(result *schema.Result) bool {
	return result.Error != nil && result.Error.Code == schema.NotFound && result.Run.Launches == 0
}
