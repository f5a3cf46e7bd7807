package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// task is one delivery of a job.
type task struct {
	message *queue.Message
	route   *route
	group   *group
	job     *schema.Job  // as its message has it; empty until decoded
	sizes   schema.Sizes // likewise
	needs   memoryNeeds  // likewise

	// These end with the worker's contexts of the same names, or when the job is dropped.
	taking, working         context.Context
	stopTaking, stopWorking context.CancelCauseFunc

	isStarted bool // it has been offered or computed, so handing it back counts as an attempt

	crashRecord *queue.CrashRecord // nil on a first attempt, and once it is removed
	poisoned    bool               // the job has crashed too many workers

	transfer *direct.Transfer // nil unless the job is direct
	memory   *grant           // nil until it has asked for some
	output   place.Buffer     // where the engine puts the output
	borrowed borrowed
}

func (w *worker) newTask(r *route, message *queue.Message) *task {
	t := &task{message: message, route: r, job: new(schema.Job)}
	t.taking, t.stopTaking = context.WithCancelCause(w.taking)
	t.working, t.stopWorking = context.WithCancelCause(w.working)
	return t
}

// drop stops the work on the job, at the latest after the launches under way.
func (t *task) drop() {
	t.stopWorking(errWithdrawn)
	t.stopTaking(errWithdrawn)
}

func (t *task) isWithdrawn() bool { return errors.Is(context.Cause(t.working), errWithdrawn) }

var (
	// errDeclined means that the worker hands a job back, and that nothing is wrong.
	errDeclined = errors.New("the job is left to other workers")
	errClaimed  = fmt.Errorf("%w: one has it already", errDeclined)
	errLeft     = fmt.Errorf("%w: this one cannot do it", errDeclined)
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
	if err := w.checkCrowdedOut(t); err != nil {
		return err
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
	if t.isWithdrawn() { // that may be why it failed
		return errWithdrawn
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
	m := t.message
	mayHaveMarks := m.Deliveries > 1 || m.Deliveries == 1 && t.route.view.Load().Marks.MayBeClaimed(t.group.name)
	if mayHaveMarks && m.ReadMarks(t.working) != nil {
		return errClaimed
	}
	if m.Attempt > 1 {
		return w.admitSuspect(t)
	}
	return w.admission.acquire(t.taking, t, len(m.Data))
}

// decode reads and validates the job. It refuses one that is cancelled, whose result could not be published, or that this worker cannot do.
func (w *worker) decode(t *task) (err error) {
	t.job, err = schema.DecodeJob(t.message.Data) // even a bad job has its id and meta, if those can be read
	if err != nil {
		return err
	}
	if err := queue.CheckTag(t.message.Tag); err != nil {
		return &schema.Error{Code: schema.BadJob, Message: err.Error()}
	}
	if err := t.checkCancelled(); err != nil {
		return err
	}
	var overLimit *schema.Error
	t.sizes, overLimit, err = w.validate(t.job)
	if err != nil {
		return err
	}
	if err := w.checkResultFits(t); err != nil { // then no other worker could do it either
		if overLimit != nil {
			return overLimit
		}
		return err
	}
	t.needs = w.estimateMemory(t)
	err = w.checkAble(t.group.name, t.job, t.needs.computing, overLimit)
	if lack, ok := errors.AsType[*lackError](err); ok {
		return w.leave(t, lack)
	}
	return err
}

// checkCancelled drops a job of a cancelled batch. It refuses the job instead if its producer would only send it again.
func (t *task) checkCancelled() error {
	if message, ok := t.route.batches.Refusal(t.message.Tag); ok {
		return &schema.Error{Code: schema.Cancelled, Message: message}
	}
	if t.route.batches.Cancelled(t.message.Tag) {
		t.drop()
		return errWithdrawn
	}
	return nil
}

// run computes the job. Nothing can interrupt a launch, so if the worker gives up meanwhile,
// another goroutine hands the job back at once, and run later returns errAbandoned.
func (w *worker) run(t *task, job *schema.Job) (*schema.Result, error) {
	t.isStarted = true
	t.output = w.outputBuffer(t)
	cancelHandBack := context.AfterFunc(w.working, func() { w.finish(t, context.Cause(w.working)) })
	result, err := w.compute(t.working, t.group, t.needs.computing, job, t.output)
	if !cancelHandBack() {
		return nil, errAbandoned
	}
	return result, err
}

// compute runs a job in its group's turns. A job that needs more memory than the budget has was granted all of it, and so is alone.
func (w *worker) compute(ctx context.Context, g *group, memoryBytes int, job *schema.Job, output place.Buffer) (*schema.Result, error) {
	ctx = engine.WithAccount(ctx, g.account)
	if memoryBytes > w.memory.total {
		return w.engine.RunAlone(ctx, job, output.Samples())
	}
	return w.engine.Run(ctx, job, output.Samples())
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
