package worker

// This file chooses the places of a job's samples. The rest of the package uses them through place.Place.

import (
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/schema"
)

// inputPlace returns the place that an input of the job names.
func (w *worker) inputPlace(t *task, input *schema.Array) place.Place {
	places := place.Set{
		Blob:   place.Blob{Stream: t.route.queue.Inputs, Tag: t.message.Tag},
		File:   place.WorkerFile{Shares: w.shares, Allocate: func(bytes int) ([]byte, bool) { return w.borrowPinned(t, bytes) }},
		Direct: w.directPlace(t),
	}
	return places.Of(input)
}

func (w *worker) directPlace(t *task) place.Place {
	return place.WorkerDirect{
		Transfer: t.transfer,
		Allocate: func(bytes int) []byte {
			memory, _ := w.borrowPinned(t, bytes)
			return memory
		},
		IsWanted: w.isMemoryWanted,
	}
}

// paramPlace returns the place that a param of a valid job names, which is never a file.
func (w *worker) paramPlace(t *task, param *schema.Array) place.Place {
	q := t.route.queue
	blob := cachedBlob{Blob: place.Blob{Stream: q.Inputs, Tag: t.message.Tag}, queue: q, cache: w.params}
	return place.Set{Blob: blob}.Of(param)
}

// requestedOutputPlace returns where the job asks for its output. outputPlace has the last word.
func (w *worker) requestedOutputPlace(t *task) place.Place {
	switch {
	case t.job.Output != nil:
		return place.WorkerFile{Shares: w.shares, Output: t.job.Output}
	case t.job.Direct:
		return w.directPlace(t)
	default:
		return place.Message{}
	}
}

// outputPlace returns where a result's output goes.
//
// An output that failed a check never goes to the job's file. The job may be
// a repeat, and a faulty device must not overwrite another worker's good answer.
func (w *worker) outputPlace(t *task, result *schema.Result) place.Place {
	bytes := len(result.Output.Data)
	switch {
	case result.Error != nil:
		return place.Message{}
	case t.job.Output != nil && !failedACheck(result):
		return w.requestedOutputPlace(t)
	case t.job.Direct:
		return w.directPlace(t)
	case t.allowsLargeOutput() && bytes > 0 && bytes+metricBytes(&result.Metrics) > t.resultCapacity():
		return place.Blob{Stream: t.route.queue.Outputs, Tag: t.message.Tag, Owner: t.message.Token(), Redelivered: t.message.Attempt > 1}
	default:
		return place.Message{}
	}
}

// allowsLargeOutput reports whether an output that is too large for a message has somewhere else to go.
// A job that names a file allows a blob, because an output that fails a check must not go to the file.
func (t *task) allowsLargeOutput() bool {
	return t.job.AllowBlob || t.job.Output != nil || t.job.Direct
}

// outputNameBytes returns what a result needs to repeat the name of the place that its job asks for.
func (t *task) outputNameBytes() int {
	if file := t.job.Output; file != nil {
		return len(file.Share) + len(file.Path)
	}
	return 0
}

// failedACheck reports whether an array is flagged for a reason other than NaN or Inf in its input.
func failedACheck(result *schema.Result) bool {
	for _, status := range result.Metrics.Status {
		if status != schema.ArrayOK && status != schema.NotFinite {
			return true
		}
	}
	return false
}
