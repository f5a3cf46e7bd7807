package producer

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/schema"
)

// maxJobsInFlight bounds the jobs in one route's window when they are small.
const maxJobsInFlight = 1024

// outgoingJob is a job that has been read. It keeps its samples until its result is in, so that it can be sent again.
type outgoingJob struct {
	planned split.Job
	job     schema.Job // with its samples
	route   *route

	buffer place.Buffer // holds the samples of job.Input, unless they are sent by reference
	pooled *[]byte      // the buffer's memory, if it is to go back to the producer's pool
}

// feeder reads a batch's jobs in order, as fast as the routes' windows allow.
type feeder struct {
	sender  *sender
	process func(*outgoingJob) error
	fail    func(error)
	weight  int64 // the bytes of a window that each job takes
	running sync.WaitGroup

	mu       sync.Mutex
	nextUnit int
	reader   *sampleReader
}

// eachJob calls process for each job of the batch, several at a time, and waits for those calls.
// A job takes up its route's window until process returns. Errors go to fail, which must end ctx.
func (s *sender) eachJob(ctx context.Context, input io.Reader, fail func(error), process func(*outgoingJob) error) {
	f := &feeder{
		sender:  s,
		process: process,
		fail:    fail,
		weight:  int64(s.jobWeight()),
		reader:  &sampleReader{plan: s.plan.split, input: input},
	}
	defer f.reader.close()
	turn := int(s.producer.turns.Add(1)) // batches begin on the routes in turn, so that those of one job are spread too
	for i := 1; i < min(len(s.routes), s.plan.split.Jobs()); i++ {
		r := s.routes[(turn+i)%len(s.routes)]
		f.running.Go(func() { f.feed(ctx, r) })
	}
	f.feed(ctx, s.routes[turn%len(s.routes)])
	f.running.Wait()
}

// jobWeight returns the bytes of a window that each job takes.
func (s *sender) jobWeight() int {
	weight := max(s.inputBytes()+s.params.inlineBytes, s.output.maxBytes) + s.overheadBytes
	weight = max(weight, s.windowBytes/maxJobsInFlight)
	if s.hasBlobsPerJob() {
		return min(weight, s.windowBytes/2) // one blob travels while another is computed, however large they are
	}
	return min(weight, s.windowBytes)
}

// feed gives a route the next job whenever its window has space, so a slow route gets fewer jobs.
func (f *feeder) feed(ctx context.Context, r *route) {
	for r.window.Acquire(ctx, f.weight) == nil {
		out, err := f.next(ctx, r)
		if err != nil {
			f.fail(err)
		}
		if out == nil {
			r.window.Release(f.weight)
			return
		}
		isLast := out.planned.First+out.planned.Units == f.sender.plan.split.Units()
		if isLast {
			f.run(out) // a batch of one job then needs no goroutine
			return
		}
		f.running.Go(func() { f.run(out) })
	}
}

// run processes a job, and then frees its memory and its space in the window.
func (f *feeder) run(out *outgoingJob) {
	if err := f.process(out); err != nil {
		f.fail(err)
	}
	if out.pooled != nil {
		f.sender.producer.buffers.Put(out.pooled)
	}
	out.route.window.Release(f.weight)
}

// next reads the next job. It returns nil if there is none.
func (f *feeder) next(ctx context.Context, r *route) (*outgoingJob, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	plan := f.sender.plan
	if f.nextUnit >= plan.split.Units() || ctx.Err() != nil {
		return nil, nil
	}
	out := &outgoingJob{route: r}
	out.planned, out.job = plan.jobAt(f.nextUnit)
	f.nextUnit += out.planned.Units

	err := f.readPaired(ctx, out)
	if err == nil {
		err = f.readMain(out)
	}
	if err != nil {
		f.nextUnit = plan.split.Units()
		return nil, err
	}
	return out, nil
}

// readPaired gives a job the samples of its other inputs, unless they are sent by reference.
func (f *feeder) readPaired(ctx context.Context, out *outgoingJob) error {
	s := f.sender
	for i, paired := range s.plan.split.Task.Paired {
		array, samplesAt := out.job.Inputs[paired.Name], out.planned.Inputs[1+i]
		switch {
		case s.inputs[1+i].place.Traits().ByReference:
		case paired.IsChannel:
			samples, err := f.reader.readChannel(ctx, samplesAt)
			if err != nil {
				return err
			}
			array.Data = samples
		default:
			array.Data = s.plan.sourceOf(paired).Data[samplesAt.Offset:][:samplesAt.Bytes]
		}
	}
	return nil
}

// readMain reads the samples of a job's main input into the buffer of its message, unless they are sent by reference.
func (f *feeder) readMain(out *outgoingJob) error {
	s := f.sender
	traits := s.inputs[0].place.Traits()
	if traits.ByReference {
		return nil
	}
	memory := s.producer.buffers.Get().(*[]byte)
	size := s.headroom + out.planned.Inputs[0].Bytes
	*memory = slices.Grow((*memory)[:0], size)[:size]
	if !traits.Temporary { // a blob's buffer is large, and in the pool it would end up holding a small job
		out.pooled = memory
	}
	out.buffer = place.Buffer{Memory: *memory, Headroom: s.headroom}
	out.job.Input.Data = out.buffer.Samples()
	return f.reader.read(out.planned.Inputs[0], out.job.Input.Data)
}
