package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// serveCalls subscribes to a route's calls. Where that is not allowed, the worker goes on without.
func (w *worker) serveCalls(r *route) error {
	stop, err := r.queue.ServeCalls(w.taking, func(call queue.IncomingCall) { w.takeCall(r, call) })
	if errors.Is(err, queue.ErrDenied) {
		w.log.Warn("taking no calls, so small jobs will be stored", zap.Error(err))
		return nil
	}
	if err == nil {
		w.calls.unsubscribes = append(w.calls.unsubscribes, stop)
	}
	return err
}

var errBusy = &schema.Error{Code: schema.Busy, Message: "the worker has no capacity for a call now; call again, or store the job"}

// takeCall starts to answer a call, or says at once that the worker is busy.
func (w *worker) takeCall(r *route, call queue.IncomingCall) {
	if !w.calls.enter(len(call.Job), &w.unfinished) {
		job, _ := schema.DecodeJob(call.Job) // even a bad job has its id and meta, if those can be read
		w.reply(call, job, w.failure(errBusy), place.Buffer{})
		return
	}
	go func() {
		// Nothing can interrupt a launch, so a worker that gives up does not wait for it.
		leave := sync.OnceFunc(func() { w.calls.leave(len(call.Job), &w.unfinished) })
		defer leave()
		defer context.AfterFunc(w.working, leave)()
		w.answerCall(r, call)
	}()
}

// answerCall takes one call from its message to its reply.
func (w *worker) answerCall(r *route, call queue.IncomingCall) {
	job, sizes, err := w.decodeCall(r, call.Job)
	if err != nil {
		w.refuseCall(call, job, err)
		return
	}
	release := w.admission.acquireForCall(w.taking, len(call.Job)+workingBytes(&sizes))
	if release == nil {
		w.reply(call, job, w.failure(errBusy), place.Buffer{})
		return
	}
	var memory borrowed
	output := w.messageBuffer(&memory, &sizes, queue.Envelope+len(job.Meta))
	result, err := w.engine.Run(w.working, job, output.Samples())
	release()
	if err != nil {
		w.refuseCall(call, job, err) // a launch may still be using the memory, so it is not reused
		return
	}
	w.reply(call, job, result, output)
	w.notifyAnswered(job, result)
	memory.release()
}

// decodeCall reads and validates a call's job. The job is never nil.
func (w *worker) decodeCall(r *route, message []byte) (*schema.Job, schema.Sizes, error) {
	job, err := schema.DecodeJob(message)
	if err != nil {
		return job, schema.Sizes{}, err
	}
	if !place.IsSelfContained(job) {
		return job, schema.Sizes{}, &schema.Error{Code: schema.BadJob, Message: "a call holds all its samples; store a job that names a blob, a file or a direct transfer"}
	}
	sizes, err := w.engine.Validate(job)
	if err != nil {
		return job, sizes, err
	}
	bytesPerArray := op.TaskOf(sizes).MaxResultBytes() + sizes.MetricBytes
	capacity := max(0, int(r.conn.MaxPayload())-queue.Envelope-len(job.Meta))
	if sizes.Arrays > capacity/bytesPerArray {
		return job, sizes, &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
			"the result would have %d bytes, and a message here has at most %d; %d such arrays fit in one call",
			sizes.Arrays*bytesPerArray, r.conn.MaxPayload(), capacity/bytesPerArray)}
	}
	return job, sizes, nil
}

// refuseCall replies with why the job cannot be done. If the cause does not lie with the job, the worker ends, and another must do it.
func (w *worker) refuseCall(call queue.IncomingCall, job *schema.Job, cause error) {
	refusal := asRefusal(cause)
	if refusal == nil {
		w.reply(call, job, w.failure(errBusy), place.Buffer{})
		w.fail(cause)
		return
	}
	w.logRefusal(job, refusal)
	result := w.failure(refusal)
	w.reply(call, job, result, place.Buffer{})
	w.notifyAnswered(job, result)
}

func (w *worker) reply(call queue.IncomingCall, job *schema.Job, result *schema.Result, output place.Buffer) {
	result.ID = job.ID
	result.Meta = job.Meta
	result.Run.Worker = w.name
	result.Run.Attempt = 1
	call.Reply(output.EncodeResult(*result))
}

// The limits on the calls that a worker holds.
const (
	maxCalls     = 512
	maxCallBytes = 64 << 20
)

// openCalls counts the calls that are being answered.
type openCalls struct {
	unsubscribes []func()

	mu           sync.Mutex
	count, bytes int
	closed       bool
}

// enter counts a call, also in unfinished, unless there are too many or the worker is stopping.
func (c *openCalls) enter(bytes int, unfinished *sync.WaitGroup) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.count == maxCalls || c.count > 0 && c.bytes+bytes > maxCallBytes {
		return false
	}
	c.count++
	c.bytes += bytes
	unfinished.Add(1)
	return true
}

func (c *openCalls) leave(bytes int, unfinished *sync.WaitGroup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count--
	c.bytes -= bytes
	unfinished.Done()
}

// close lets no more calls in. A second call does nothing.
func (c *openCalls) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	for _, unsubscribe := range c.unsubscribes {
		unsubscribe()
	}
	c.unsubscribes = nil
}
