package producer

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/fftq/fftq/internal/transport/wire"
	"github.com/fftq/fftq/schema"
)

// eachPart reads the parts as the windows make room, and calls f for each, several
// at a time. It passes errors to fail, which must end ctx.
func (s *sender) eachPart(ctx context.Context, input io.Reader, fail func(error), f func(*parcel) error) {
	most := s.windowBytes
	if s.inputIsBlob() || s.outputIsBlob() {
		most /= 2 // one travels while another is computed
	}
	weight := int64(min(max(max(s.inBytes, s.outBytes)+s.overhead, s.windowBytes/maxParts), most))
	reader := &cutReader{plan: s.plan, input: input}
	var running sync.WaitGroup
	defer running.Wait()
	// Each route takes the next part when it has room, so a slow one gets fewer.
	feed := func(r *route) {
		for r.window.Acquire(ctx, weight) == nil {
			p, err := s.next(ctx, reader, r)
			if err != nil {
				fail(err)
			}
			if p == nil {
				r.window.Release(weight)
				return
			}
			send := func() {
				if err := f(p); err != nil {
					fail(err)
				}
				if p.buffer != nil && !s.inputIsBlob() { // or small parts would each keep a large buffer
					s.spare.Put(p.buffer)
				}
				r.window.Release(weight)
			}
			if p.first+p.units == s.units() {
				send()
				return
			}
			running.Go(send)
		}
	}
	turn := int(s.turns.Add(1)) // so that batches of one job are spread too
	for i := 1; i < len(s.routes) && i*s.perPart < s.units(); i++ {
		running.Go(func() { feed(s.routes[(turn+i)%len(s.routes)]) })
	}
	feed(s.routes[turn%len(s.routes)])
}

// parcel is a part on its way.
type parcel struct {
	*cut
	*route
	buffer *[]byte // its samples, after room for the rest of its message; nil if it names a file
}

// next reads the next part, or returns nil if there is none.
func (s *sender) next(ctx context.Context, reader *cutReader, r *route) (*parcel, error) {
	reader.Lock()
	defer reader.Unlock()
	if reader.next >= s.units() || ctx.Err() != nil {
		return nil, nil
	}
	p := &parcel{cut: s.cutAt(reader.next), route: r}
	if reader.next += p.units; p.job.Input.File != nil {
		return p, nil
	}
	p.buffer = s.spare.Get().(*[]byte)
	*p.buffer = slices.Grow((*p.buffer)[:0], s.headroom+p.bytes)[:s.headroom+p.bytes]
	if err := reader.read(p.cut, (*p.buffer)[s.headroom:]); err != nil {
		reader.next = s.units()
		return nil, err
	}
	return p, nil
}

// publish stores a part's job after its blobs, and returns the job as it names them.
// A part that is sent again on purpose needs a new id, or the server would drop it.
func (s *sender) publish(ctx context.Context, p *parcel, id string) (job schema.Job, err error) {
	meta := s.meta
	meta.First, job = p.first, p.job
	job.Meta = meta.encode()
	keep := max(job.Keep, s.leastWait)
	if err := s.storeParams(ctx, &job.Params, keep); err != nil {
		return job, err
	}
	var message []byte
	switch {
	case p.buffer == nil:
		message = schema.AppendJob(nil, &job)
	case s.inputIsBlob():
		if job.Input.Blob, err = s.queue.Inputs.Write(ctx, s.tag, "in", (*p.buffer)[s.headroom:], keep); err != nil {
			return job, err
		}
		message = schema.AppendJob(nil, &job)
	default:
		message = wire.Around(*p.buffer, s.headroom, schema.AppendJob((*p.buffer)[:0:s.headroom], &job))
	}
	return job, p.queue.PublishJob(ctx, s.tag, s.tag+"."+id, message)
}
