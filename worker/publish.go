package worker

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// publish stores the job's result. If that can never succeed, it turns the result into a failure that says why, and stores that.
func (w *worker) publish(t *task, result *schema.Result) error {
	t.isStarted = true
	result.ID = t.job.ID
	result.Meta = t.job.Meta
	result.Key = t.message.Key
	result.Run.Worker = w.name
	result.Run.Attempt = t.message.Attempt

	// Publishing may wait for long. A crash meanwhile would not be this job's doing, and other jobs must not wait for its memory.
	if !t.poisoned {
		w.removeCrashRecords(t)
	}
	if t.memory != nil {
		w.memory.shrink(t.memory, t.needs.publishing)
	}
	slotsStandForOutput := t.transfer == nil && len(result.Output.Data) > t.route.queue.Limits().Result
	w.admission.computed(t, slotsStandForOutput)

	err := w.store(t, result)
	refusal := asRefusal(err)
	if refusal == nil {
		return err
	}
	// The file cannot be written, the transfer has broken, the server has no space for a blob,
	// the meta alone is too large, or the limit has shrunk since checkResultFits.
	w.logRefusal(t.job, refusal)
	result.Status = schema.Failed
	result.Error = refusal
	result.Output = schema.Array{}
	if t.resultCapacity() == 0 {
		result.Meta = nil
	}
	return w.store(t, result)
}

// store puts the output in its place, and then publishes the result that names it.
func (w *worker) store(t *task, result *schema.Result) error {
	keep := cmp.Or(t.job.Keep, schema.DefaultKeep)
	to := w.outputPlace(t, result)
	stored := *result
	if err := to.Store(t.working, &stored.Output, keep); err != nil {
		return err
	}
	t.endTransfer()
	if to.Traits().ByReference {
		result.Output = stored.Output // Options.Answered sees such an output by its name, and any other with its samples
	}
	// The producer of a transfer that failed has often finished or left by now. A blob may be missing because its batch was removed.
	mayOutliveProducer := to.Traits().Temporary || isNotSent(result.Error) || hasCode(result.Error, schema.NotFound)
	if mayOutliveProducer && t.message.Gone(w.working) {
		t.drop()
	}
	// Its batch may have been removed since the last look. For a slow job, one more request costs nothing.
	isSlow := time.Since(t.message.Arrived) > watchInterval && t.transfer == nil && result.Error == nil
	if isSlow && t.message.TagIsGone(t.working) {
		t.drop()
	}
	if t.isWithdrawn() { // nobody would remove its result or its output before they expired
		to.Remove(w.working, &stored.Output)
		return errWithdrawn
	}
	publishing := t.working
	if to.Traits().Temporary {
		publishing = w.working // if this were broken off, nobody would know whether a result names the output
	}
	isRepeat, err := t.route.queue.PublishResult(publishing, t.resultTag(), t.message.Key, t.output.EncodeResult(stored), keep)
	if isRepeat { // the server has kept another worker's result, which names that worker's output
		to.Remove(w.working, &stored.Output)
	} else if err == nil {
		t.noteOutcome(result, keep)
	}
	return err
}

// noteOutcome counts a stored result for `fftq batches`.
func (t *task) noteOutcome(result *schema.Result, keep time.Duration) {
	outcome := queue.Outcome{Took: time.Since(t.message.Arrived), Keep: keep}
	switch {
	case isNotSent(result.Error), hasCode(result.Error, schema.Cancelled):
		return
	case result.Error != nil:
		outcome.Failed = true
		outcome.Cause = result.Error.Error()
	case result.Status == schema.Flagged:
		outcome.Flagged = true
		outcome.Cause = "the input has a NaN or Inf"
		if failedACheck(result) {
			outcome.Cause = "an output overflowed, or failed a check"
		}
	}
	t.route.batches.Note(t.message.Tag, outcome)
}

// resultTag returns the job's tag, cut short if it is so long that the job was refused for it.
func (t *task) resultTag() string {
	tag := t.message.Tag
	if len(tag) > queue.MaxTagBytes {
		return tag[:queue.MaxTagBytes-1] + "_" // a subject must not end in a dot
	}
	return tag
}

// checkResultFits refuses a job whose result could not be published, before any memory is spent on it.
func (w *worker) checkResultFits(t *task) error {
	what := "result"
	bytesPerArray := op.TaskOf(t.sizes).MaxResultBytes() + t.sizes.MetricBytes
	remedy := ", or more with allow_blob"
	if t.allowsLargeOutput() {
		what = "metrics"
		bytesPerArray = t.sizes.MetricBytes
		remedy = ""
	}
	if t.sizes.Arrays <= t.resultCapacity()/bytesPerArray {
		return nil
	}
	if err := t.route.queue.Refresh(w.working); err != nil { // someone may have enlarged the stream
		return err
	}
	fitting := t.resultCapacity() / bytesPerArray
	if t.sizes.Arrays <= fitting {
		return nil
	}
	return &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
		"the %s would have %d bytes, and a message here has at most %d; %d such arrays fit in one job%s",
		what, t.sizes.Arrays*bytesPerArray, t.route.queue.Limits().Result, fitting, remedy)}
}

// envelopeBytes returns what a result needs beside its output and metrics.
func (t *task) envelopeBytes() int {
	return queue.Envelope + len(t.job.Meta) + t.outputNameBytes()
}

// resultCapacity returns the bytes that a result's message has for its output and metrics.
func (t *task) resultCapacity() int {
	return max(0, t.route.queue.Limits().Result-t.envelopeBytes())
}

func metricBytes(m *schema.Metrics) int {
	const float64Bytes = 8
	return len(m.Status) + float64Bytes*(len(m.RoundtripL2)+len(m.RoundtripMax)+len(m.Checksum))
}

// asRefusal returns err as the error of a failed result, or nil if err does not lie with the job.
func asRefusal(err error) *schema.Error {
	if errors.Is(err, queue.ErrTooLarge) {
		return &schema.Error{Code: schema.TooLarge, Message: err.Error()}
	}
	refusal, _ := errors.AsType[*schema.Error](err)
	return refusal
}

// failure returns the result of a job that is refused.
func (w *worker) failure(refusal *schema.Error) *schema.Result {
	info := w.engine.Info()
	return &schema.Result{Status: schema.Failed, Error: refusal, Run: schema.Run{Engine: info.Engine, Device: info.Name}}
}

func hasCode(refusal *schema.Error, code schema.Code) bool {
	return refusal != nil && refusal.Code == code
}

func isNotSent(refusal *schema.Error) bool { return hasCode(refusal, schema.NotSent) }

func (w *worker) logRefusal(job *schema.Job, refusal *schema.Error) {
	if isNotSent(refusal) { // nothing is lost, and the producer tells its user
		w.log.Debug("a direct job was not sent", zap.String("id", job.ID), zap.String("why", refusal.Message))
		return
	}
	w.log.Warn("a job failed", zap.String("id", job.ID), zap.String("code", string(refusal.Code)), zap.String("why", refusal.Message))
}
