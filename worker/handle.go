package worker

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// task is one delivery of a job.
type task struct {
	*queue.Message
	*source
	job  *schema.Job // empty until decoded
	mark *queue.Mark // nil on a first delivery

	message  []byte   // the result's, if the output is computed in it
	headroom int      // where in message the output begins
	borrowed []func() // each gives some memory back
}

// errLeft means that a job is handed back, and that nothing is wrong.
var errLeft = errors.New("the job is left to others")

// errAbandoned means that a job was handed back while it was being computed.
var errAbandoned = errors.New("the job was abandoned")

// handle answers one job, or hands it back.
func (w *worker) handle(t *task) {
	if result, err := w.answer(t); !errors.Is(err, errAbandoned) {
		w.conclude(t, result, err)
	}
}

func (w *worker) conclude(t *task, result *schema.Result, err error) {
	defer w.handling.Done()
	defer w.held.remove(t)
	w.settleMark(t, result, err)
	if err == nil {
		w.held.computed(t, len(result.Output.Data) > t.queue.Limits().Result)
		err = w.publish(t, result)
	}
	if err != nil {
		w.handBack(t, err)
		return
	}
	w.acknowledge(t, result)
	if w.answered != nil {
		w.answered(t.job, result)
	}
	t.giveBack()
}

// handBack ends the worker, unless the cause is errLeft.
func (w *worker) handBack(t *task, cause error) {
	if !errors.Is(cause, errLeft) {
		w.fail(cause)
	}
	if w.taking.Err() != nil {
		<-w.closed // or the job could come straight back, and be lost on its way until AckWait
	}
	if w.working.Err() == nil { // or else a launch may still be using its memory
		t.giveBack()
	}
	w.held.silence(t)
	_ = t.Nak() // if this is lost, the job comes back after AckWait
}

// answer returns the job's result, which for a job that cannot be done says why.
func (w *worker) answer(t *task) (*schema.Result, error) {
	result, err := w.compute(t)
	if errors.Is(err, queue.ErrTooLarge) {
		err = &schema.Error{Code: schema.TooLarge, Message: err.Error()}
	}
	if refusal, ok := errors.AsType[*schema.Error](err); ok {
		w.logFailure(t, refusal)
		info := w.engine.Info()
		result = &schema.Result{Status: schema.Failed, Error: refusal, Run: schema.Run{Engine: info.Engine, Device: info.Name}}
	} else if err != nil {
		return nil, err
	}
	result.ID, result.Meta, result.Key = t.job.ID, t.job.Meta, t.Key
	result.Run.Worker, result.Run.Attempt = w.name, t.Attempt
	return result, nil
}

func (w *worker) logFailure(t *task, refusal *schema.Error) {
	w.log.Warn("a job failed", zap.String("id", t.job.ID), zap.String("code", string(refusal.Code)), zap.String("why", refusal.Message))
}

func (w *worker) compute(t *task) (*schema.Result, error) {
	if err := w.admit(t); err != nil {
		return nil, err
	}
	var err error
	if t.job, err = schema.DecodeJob(t.Data); err != nil {
		return nil, err
	}
	sizes, err := w.checkFit(t)
	if err != nil {
		return nil, err
	}
	if !w.held.start(w.taking, t, w.memoryFor(t.job, &sizes)) {
		return nil, errLeft
	}
	job, err := w.withData(t)
	if err != nil {
		return nil, err
	}
	return w.run(t, job, w.roomForOutput(t, &sizes))
}

// run hands the job back as soon as the worker gives up, even if a launch, which nothing can interrupt, goes on.
func (w *worker) run(t *task, job *schema.Job, output []byte) (*schema.Result, error) {
	keep := context.AfterFunc(w.working, func() { w.conclude(t, nil, context.Cause(w.working)) })
	result, err := w.engine.Run(w.working, job, output)
	if !keep() {
		return nil, errAbandoned
	}
	return result, err
}

// acknowledge removes the job, and then what was stored for its sake.
func (w *worker) acknowledge(t *task, result *schema.Result) {
	blob := t.job.Input.Blob
	if blob == nil && !isPoisoned(result) {
		t.Ack()
		return
	}
	if !t.AckSurely(w.working) {
		return // the job may come again, and need them
	}
	if isPoisoned(result) {
		t.mark.RemoveAll(w.working)
	}
	if blob != nil && queue.CheckTag(t.Tag) == nil {
		_ = t.queue.Inputs.Remove(w.working, t.Tag, blob.ID) // it expires
	}
}
