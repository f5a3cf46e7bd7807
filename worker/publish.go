package worker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/wire"
	"github.com/fftq/fftq/schema"
)

// envelope returns what a result needs beside its output and metrics.
func (t *task) envelope() int {
	bytes := queue.Envelope + len(t.job.Meta)
	if f := t.job.Output; f != nil {
		bytes += len(f.Share) + len(f.Path)
	}
	return bytes
}

// room returns the bytes that a result's message has for its output and metrics.
func (t *task) room() int {
	return max(0, t.queue.Limits().Result-t.envelope())
}

// checkFit refuses a job whose result could not be published, before any memory is spent on it.
func (w *worker) checkFit(t *task) (schema.Sizes, error) {
	if err := queue.CheckTag(t.Tag); err != nil {
		return schema.Sizes{}, &schema.Error{Code: schema.BadJob, Message: err.Error()}
	}
	sizes, err := w.engine.Validate(t.job)
	if err != nil {
		return sizes, err
	}
	what, perArray, remedy := "result", sizes.OutBytes+sizes.MetricBytes, ", or more with allow_blob"
	if t.job.AllowBlob || t.job.Output != nil {
		what, perArray, remedy = "metrics", sizes.MetricBytes, ""
	}
	if sizes.Arrays > t.room()/perArray {
		if err := t.queue.Refresh(w.working); err != nil {
			return sizes, err
		}
	}
	if fitting := t.room() / perArray; sizes.Arrays > fitting {
		return sizes, &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
			"the %s would have %d bytes, and a message here has at most %d; %d such arrays fit in one job%s",
			what, sizes.Arrays*perArray, t.queue.Limits().Result, fitting, remedy)}
	}
	return sizes, nil
}

// publish stores the result, or if that can never be, one that says so.
func (w *worker) publish(t *task, result *schema.Result) error {
	err := w.writeInPlace(t, result)
	if err == nil {
		err = w.store(t, *result)
	}
	if errors.Is(err, queue.ErrTooLarge) {
		// The limit has shrunk since checkFit, the meta alone is over it, or the server has no room for a blob.
		err = &schema.Error{Code: schema.TooLarge, Message: err.Error()}
	}
	if refusal, ok := errors.AsType[*schema.Error](err); ok {
		w.logFailure(t, refusal)
		result.Status, result.Error = schema.Failed, refusal
		if result.Output = (schema.Array{}); t.room() == 0 {
			result.Meta = nil
		}
		err = w.store(t, *result)
	}
	return err
}

// writeInPlace puts the output where its job says, unless a check has failed:
// a repeat from a faulty device must not overwrite a good answer.
func (w *worker) writeInPlace(t *task, result *schema.Result) error {
	if t.job.Output == nil || result.Error != nil || slices.ContainsFunc(result.Metrics.Status, func(s schema.ArrayStatus) bool {
		return s != schema.ArrayOK && s != schema.NotFinite
	}) {
		return nil
	}
	err := w.shares.Write(t.job.Output, result.Output.Data)
	result.Output.Data, result.Output.File = nil, t.job.Output
	return err
}

func (t *task) encode(result schema.Result) []byte {
	if t.message == nil || result.Error != nil || result.Output.Blob != nil {
		return schema.AppendResult(nil, &result)
	}
	result.Output.Data = nil
	return wire.Around(t.message, t.headroom, schema.AppendResult(t.message[:0:t.headroom], &result))
}

func (w *worker) store(t *task, result schema.Result) error {
	tag, keep := t.Tag, cmp.Or(t.job.Keep, schema.DefaultKeep)
	if len(tag) > queue.MaxTagBytes {
		tag = tag[:queue.MaxTagBytes-1] + "_" // the cut may fall after a dot
	}
	m, out := &result.Metrics, &result.Output
	metricBytes := len(m.Status) + 8*(len(m.RoundtripL2)+len(m.RoundtripMax)+len(m.Checksum))
	if (t.job.AllowBlob || t.job.Output != nil) && len(out.Data) > 0 && len(out.Data)+metricBytes > t.room() {
		var err error
		if t.Attempt > 1 { // what dead workers left could fill the stream
			err = t.queue.Outputs.RemoveUnfinished(w.working, tag, t.Token(), len(out.Data))
		}
		if err == nil {
			out.Blob, err = t.queue.Outputs.Write(w.working, tag, t.Token(), out.Data, keep)
		}
		if err != nil {
			return err
		}
		if t.Gone() { // it was withdrawn, and its blob would be in the way until it expired
			_ = t.queue.Outputs.Remove(w.working, tag, out.Blob.ID)
			return errLeft
		}
	}
	dropped, err := t.queue.PublishResult(w.working, tag, t.Key, t.encode(result), keep)
	if dropped && out.Blob != nil {
		_ = t.queue.Outputs.Remove(w.working, tag, out.Blob.ID) // it expires
	}
	return err
}
