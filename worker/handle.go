package worker

import (
	"context"
	"errors"

	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// task is one delivery of a job.
type task struct {
	message *queue.Message
	route   *route
	job     *schema.Job  // as its message has it; empty until decoded
	sizes   schema.Sizes // likewise

	crashRecord *queue.CrashRecord // nil on a first delivery, and once it is removed
	poisoned    bool               // the job has crashed too many workers

	transfer *direct.Transfer // nil unless the job is direct
	output   place.Buffer     // where the engine puts the output
	borrowed borrowed
}

var (
	// errDeclined means that the worker hands a job back, and that nothing is wrong.
	errDeclined = errors.New("the job is left to other workers")
	// errAbandoned means that a job was handed back while it was being computed.
	errAbandoned = errors.New("the job was abandoned")
)

// handle takes one job from its delivery to its acknowledgement.
func (w *worker) handle(t *task) error {
	if err := w.admit(t); err != nil {
		return w.refuse(t, err)
	}
	if err := w.decode(t); err != nil {
		return w.refuse(t, err)
	}
	if err := w.connect(t); err != nil {
		return w.refuse(t, err)
	}
	job, err := w.load(t)
	if err != nil {
		return w.refuse(t, err)
	}
	result, err := w.run(t, job)
	if err != nil {
		return w.refuse(t, err)
	}
	if err := w.publish(t, result); err != nil {
		return err
	}
	w.acknowledge(t, result)
	return nil
}

// refuse answers a job that cannot be done with a result that says why.
// If the cause does not lie with the job, it returns the cause, and the job is handed back.
func (w *worker) refuse(t *task, cause error) error {
	refusal := asRefusal(cause)
	if refusal == nil {
		return cause
	}
	w.logRefusal(t.job, refusal)
	result := w.failure(refusal)
	if err := w.publish(t, result); err != nil {
		return err
	}
	w.acknowledge(t, result)
	return nil
}

// admit waits until the worker has the capacity to decode the job.
func (w *worker) admit(t *task) error {
	if t.message.Attempt == 1 {
		return w.admission.acquire(w.taking, t, len(t.message.Data))
	}
	// A job that was delivered before may have crashed a worker. It runs alone, so that another crash is surely its own.
	if err := w.admission.acquire(w.taking, t, maxWorkingBytes); err != nil {
		return err
	}
	return w.checkCrashes(t)
}

// decode reads and validates the job, and refuses it if its result could not be published.
func (w *worker) decode(t *task) (err error) {
	t.job, err = schema.DecodeJob(t.message.Data) // even a bad job has its id and meta, if those can be read
	if err != nil {
		return err
	}
	if err := queue.CheckTag(t.message.Tag); err != nil {
		return &schema.Error{Code: schema.BadJob, Message: err.Error()}
	}
	t.sizes, err = w.engine.Validate(t.job)
	if err != nil {
		return err
	}
	return w.checkResultFits(t)
}

// run computes the job. Nothing can interrupt a launch, so if the worker gives up meanwhile,
// another goroutine hands the job back at once, and run later returns errAbandoned.
func (w *worker) run(t *task, job *schema.Job) (*schema.Result, error) {
	t.output = w.outputBuffer(t)
	cancelHandBack := context.AfterFunc(w.working, func() { w.finish(t, context.Cause(w.working)) })
	result, err := w.engine.Run(w.working, job, t.output.Samples())
	if !cancelHandBack() {
		return nil, errAbandoned
	}
	return result, err
}

// acknowledge removes the job from its queue, and then what was stored for its sake.
func (w *worker) acknowledge(t *task, result *schema.Result) {
	w.admission.answered(t)
	if !t.poisoned && !w.hasTemporaryInput(t) {
		t.message.Ack(w.working)
	} else if t.message.AckAndConfirm(w.working) { // or else the job may come again, and need them
		w.removeCrashRecords(t)
		w.removeInputs(t)
	}
	w.notifyAnswered(t.job, result)
}

// notifyAnswered calls Options.Answered. It leaves out a direct job that was not sent, which comes again as a stored one.
func (w *worker) notifyAnswered(job *schema.Job, result *schema.Result) {
	if w.answered != nil && !isNotSent(result.Error) {
		w.answered(job, result)
	}
}
