package worker

import (
	"cmp"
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
		w.calls.addSubscription(stop)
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
	g := w.admission.groupOfCalls(r)
	memoryBytes := w.engine.Memory(&sizes)
	release := w.admitCall(g, len(call.Job)+workingBytes(&sizes), memoryBytes)
	if release == nil {
		w.reply(call, job, w.failure(errBusy), place.Buffer{})
		return
	}
	defer release()
	var memory borrowed
	output := w.messageBuffer(&memory, &sizes, queue.Envelope+len(job.Meta))
	result, err := w.compute(w.working, g, memoryBytes, job, output)
	if err != nil {
		w.refuseCall(call, job, err) // a launch may still be using the memory, so it is not reused
		return
	}
	w.reply(call, job, result, output)
	w.notifyAnswered(job, result)
	memory.release()
}

// admitCall takes a call's memory and slots. It returns nil if they are not free within maxCallWait.
func (w *worker) admitCall(g *group, slotBytes, memoryBytes int) (release func()) {
	memory := w.memory.request(g, memoryBytes)
	eighths := w.admission.eighthsFor(slotBytes)
	if !memory.isGranted() || !g.freeEighths.TryAcquire(eighths) {
		ctx, cancel := context.WithTimeout(w.taking, maxCallWait)
		defer cancel()
		if !memory.await(ctx) || g.freeEighths.Acquire(ctx, eighths) != nil {
			w.memory.release(memory)
			return nil
		}
	}
	return func() {
		g.freeEighths.Release(eighths)
		w.memory.release(memory)
	}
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
	sizes, overLimit, err := w.validate(job)
	if err != nil {
		return job, sizes, err
	}
	bytesPerArray := op.TaskOf(sizes).MaxResultBytes() + sizes.MetricBytes
	capacity := max(0, int(r.conn.MaxPayload())-queue.Envelope-len(job.Meta))
	if sizes.Arrays > capacity/bytesPerArray {
		return job, sizes, cmp.Or(overLimit, &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
			"the result would have %d bytes, and a message here has at most %d; %d such arrays fit in one call",
			sizes.Arrays*bytesPerArray, r.conn.MaxPayload(), capacity/bytesPerArray)})
	}
	err = w.checkAble(callsGroup, job, w.engine.Memory(&sizes), overLimit)
	if lack, ok := errors.AsType[*lackError](err); ok {
		// Another worker may get the next call, or the job once it is stored.
		busy := &schema.Error{Code: schema.Busy, Message: lack.refusal.Message + "; another worker may do the job, so store it"}
		err = cmp.Or(w.noteLack(r, lack), busy)
	}
	return job, sizes, err
}

// refuseCall replies with why the job cannot be done. If the cause does not lie with the job, the worker ends, and another must do it.
func (w *worker) refuseCall(call queue.IncomingCall, job *schema.Job, cause error) {
	refusal := asRefusal(cause)
	if refusal == nil {
		w.reply(call, job, w.failure(errBusy), place.Buffer{})
		w.fail(cause)
		return
	}
	result := w.failure(refusal)
	w.reply(call, job, result, place.Buffer{})
	if refusal.Code != schema.Busy {
		w.logRefusal(job, refusal)
		w.notifyAnswered(job, result)
	}
}

func (w *worker) reply(call queue.IncomingCall, job *schema.Job, result *schema.Result, output place.Buffer) {
	result.ID = job.ID
	result.Meta = job.Meta
	result.Run.Worker = w.name
	result.Run.Attempt = 1
	call.Reply(output.EncodeResult(*result))
}

// maxCalls bounds the calls that a worker holds.
const maxCalls = 512

// openCalls counts the calls that are being answered.
type openCalls struct {
	maxBytes int // of their messages

	mu           sync.Mutex
	unsubscribes []func()
	count, bytes int
	closed       bool
}

func (c *openCalls) addSubscription(unsubscribe func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsubscribes = append(c.unsubscribes, unsubscribe)
}

// enter counts a call, also in unfinished, unless there are too many or the worker is stopping.
func (c *openCalls) enter(bytes int, unfinished *sync.WaitGroup) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.count == maxCalls || c.count > 0 && c.bytes+bytes > c.maxBytes {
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
	unsubscribes := c.unsubscribes
	c.unsubscribes = nil
	c.mu.Unlock()
	for _, unsubscribe := range unsubscribes {
		unsubscribe()
	}
}
