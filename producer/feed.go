package producer

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/transport/flow"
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

// processor is what becomes of a batch's bundles.
type processor interface {
	// chooseWay says how the next bundle on a route is to travel.
	chooseWay(ctx context.Context, r *route) way
	process(ctx context.Context, b *bundle) error
}

// feeder reads a batch's jobs in order, as fast as the routes' windows allow.
type feeder struct {
	sender    *sender
	processor processor
	fail      func(error)
	running   sync.WaitGroup
	quickest  atomic.Int64 // the least time that a bundle has been in flight, or 0 before the first is done

	mu       sync.Mutex
	nextUnit int
	reader   *sampleReader
}

// eachBundle has each bundle of the batch processed, several at a time, and waits for that.
// A bundle takes up space in a window meanwhile. Errors go to fail, which must end ctx.
func (s *sender) eachBundle(ctx context.Context, input io.Reader, fail func(error), p processor) {
	f := &feeder{sender: s, processor: p, fail: fail, reader: newSampleReader(s.plan.split, input)}
	defer f.reader.close()
	turn := int(s.producer.turns.Add(1)) // batches begin on the routes in turn, so that those of one job are spread too
	for i := 1; i < min(len(s.routes), s.plan.split.Jobs()); i++ {
		r := s.routes[(turn+i)%len(s.routes)]
		f.running.Go(func() { f.feed(ctx, r) })
	}
	f.feed(ctx, s.routes[turn%len(s.routes)])
	f.running.Wait()
}

// jobWeight returns the bytes that each job takes of a window of some size.
func (s *sender) jobWeight(windowBytes int) int {
	weight := max(s.inputBytes()+s.params.inlineBytes, s.output.maxBytes) + s.overheadBytes
	weight = max(weight, windowBytes/maxJobsInFlight)
	if s.hasBlobsPerJob() {
		return min(weight, windowBytes/2) // one large array travels while another is computed, however large they are
	}
	return min(weight, windowBytes)
}

// feed gives a route the next bundle whenever its window has space, so a slow route gets fewer.
func (f *feeder) feed(ctx context.Context, r *route) {
	for {
		b, err := f.next(ctx, r)
		if err != nil {
			f.fail(err)
		}
		if b == nil {
			return
		}
		last := &b.jobs[len(b.jobs)-1].planned
		if last.First+last.Units == f.sender.plan.split.Units() {
			f.run(ctx, b) // a batch of one job then needs no goroutine
			return
		}
		f.running.Go(func() { f.run(ctx, b) })
	}
}

// next waits for space on a route, and returns the next bundle. It returns nil if there is none.
func (f *feeder) next(ctx context.Context, r *route) (*bundle, error) {
	b := &bundle{route: r, way: f.processor.chooseWay(ctx, r)}
	count, err := f.reserve(ctx, b)
	if err == nil {
		err = f.take(ctx, b, count)
	}
	if err != nil || len(b.jobs) == 0 {
		b.cancel()
		return nil, err
	}
	return b, nil
}

// reserve waits for a bundle's space in the windows of its way, and returns how many jobs that is for.
func (f *feeder) reserve(ctx context.Context, b *bundle) (count int, err error) {
	s, r := f.sender, b.route
	if !b.way.direct {
		b.slot, err = r.window.Acquire(ctx, s.jobWeight(s.windowBytes))
		return 1, err
	}
	f.mu.Lock()
	count = len(s.planBundle(f.nextUnit, b.way.jobs))
	f.mu.Unlock()
	bytes := count * s.jobWeight(r.direct.windowBytes)
	if b.slot, err = r.direct.window.Acquire(ctx, bytes); err != nil {
		return 0, err
	}
	b.announced, err = r.direct.announced.Acquire(ctx, bytes)
	return count, err
}

// take gives a bundle the next jobs, up to count. It reads their samples too, if that must be done in order.
func (f *feeder) take(ctx context.Context, b *bundle, count int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() != nil {
		return nil
	}
	plan := f.sender.plan
	for _, planned := range f.sender.planBundle(f.nextUnit, count) {
		b.jobs = append(b.jobs, &outgoingJob{route: b.route, planned: planned, job: plan.jobOf(&planned)})
		f.nextUnit += planned.Units
	}
	if f.reader.whole != nil {
		return nil
	}
	err := f.read(ctx, b)
	if err != nil {
		f.nextUnit = plan.split.Units()
	}
	return err
}

// run processes a bundle, and then frees its memory and its space in the window.
func (f *feeder) run(ctx context.Context, b *bundle) {
	var err error
	if f.reader.whole != nil {
		err = f.read(ctx, b)
	}
	if err == nil {
		err = f.processor.process(ctx, b)
	}
	if err != nil {
		f.fail(err)
	}
	for _, out := range b.jobs {
		if out.pooled != nil {
			f.sender.producer.buffers.Put(out.pooled)
		}
	}
	if err == nil {
		b.slot.DoneWithin(f.allowedTime(b.slot.Age()))
	}
	b.cancel()
}

// allowedTime returns how long a bundle may be in flight before the window shrinks. It notes the time that one has taken.
// The quickest has queued least. So each worker may have one more waiting for it, and the fleet another second's worth.
func (f *feeder) allowedTime(took time.Duration) time.Duration {
	if quickest := f.quickest.Load(); quickest == 0 || int64(took) < quickest {
		f.quickest.CompareAndSwap(quickest, int64(took))
	}
	return 2*time.Duration(f.quickest.Load()) + flow.Target
}

// read gives a bundle's jobs their samples.
func (f *feeder) read(ctx context.Context, b *bundle) error {
	for _, out := range b.jobs {
		if err := f.readPaired(ctx, out); err != nil {
			return err
		}
		if err := f.readMain(out); err != nil {
			return err
		}
	}
	return nil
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
		case s.localFiles[paired.Name] != nil:
			samples, err := readLocalFile(s.localFiles[paired.Name], samplesAt)
			if err != nil {
				return fmt.Errorf("reading the %s: %w", paired.Name, err)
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
