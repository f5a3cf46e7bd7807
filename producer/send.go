package producer

import (
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/wire"
	"github.com/fftq/fftq/schema"
)

const (
	// partBytes is the size of the messages that move fastest.
	partBytes = 1 << 20
	// fileBytes is the size of a job's range of a file. It is what a GPU's worker reads into pinned memory.
	fileBytes = 16 << 20
	// maxParts bounds the parts in flight when they are small.
	maxParts = 1024
)

// partMeta is the producer's bookkeeping in each job's meta. A detached batch
// stores it, so later releases must read it.
type partMeta struct {
	First int `msgpack:"first"` // the part's first unit

	// A detached batch's parts also describe it.
	Batch    []byte `msgpack:"batch,omitempty"` // the whole job, without its samples
	PerPart  int    `msgpack:"per_part,omitempty"`
	PerPiece int    `msgpack:"per_piece,omitempty"`
	Takes    *room  `msgpack:"takes,omitempty"`
}

func (m partMeta) encode() []byte {
	data, _ := msgpack.Marshal(m) // a struct of plain fields
	return data
}

// sender turns a batch into stored jobs.
type sender struct {
	*Producer
	*plan
	routes      []*route // those of the producer's that it uses
	limits      queue.Limits
	windowBytes int
	tag         string
	meta        partMeta
	params      largeParams

	overhead          int // more than a job or a result needs beside its arrays
	headroom          int // more than a job needs before its samples
	inBytes, outBytes int // the most that a job has, its small params too, and that a result has, its metrics too

	leastWait time.Duration // how long an input's blob can wait for a worker, if longer than the job's keep
}

// newSender sizes parts so that several fit in the window, and refuses those that no worker would take.
func (p *Producer) newSender(tag string, job *schema.Job, metaBytes int) (*sender, error) {
	job = new(*job)
	p.locate(job)
	plan, err := newPlan(job)
	if err != nil {
		return nil, err
	}
	if job.Layout != nil || job.Input.Blob != nil {
		return nil, &schema.Error{Code: schema.BadJob, Message: "a streamed batch is packed, with no layout and no blob; only Do takes a layout"}
	}
	const keysBytes = 512 // of params and meta
	s := &sender{Producer: p, plan: plan, tag: tag, overhead: queue.Envelope + metaBytes + keysBytes}
	s.job.AllowBlob = true
	for _, file := range []*schema.File{s.job.Input.File, s.job.Output} {
		if file != nil {
			s.overhead += len(file.Share) + len(file.Path)
		}
	}
	s.routes = p.routes
	s.limits, s.windowBytes = limitsOf(s.routes)
	limit := min(s.limits.Job, s.limits.Result, s.windowBytes/4)
	inline := s.params.sort(&s.job.Params, min(limit, partBytes)/4)
	// A padded input may be twice its output.
	limit = min(limit-s.overhead-inline, p.maxJobBytes/2)
	// A large matrix is worth its way to a device only for as many bytes of input.
	plan.size(min(limit, max(partBytes-s.overhead-inline, s.params.bytes)), limit, min(fileBytes, p.maxJobBytes/2))
	if points := max(1, product(s.sizes.N)); s.perPiece == 0 { // its last steps may shrink an output
		s.perPart = max(1, min(s.perPart, p.maxJobBytes/points/s.sizes.Precision.Complex().Size()))
	}

	s.headroom = wire.Headroom(s.overhead + inline)
	s.inBytes, s.outBytes = plan.largest()
	first := plan.cutAt(0)
	s.inBytes, s.outBytes = s.inBytes+inline, s.outBytes+first.units*s.sizes.MetricBytes
	if s.params.bytes > 0 || s.inputIsBlob() || s.outputIsBlob() || metaBytes > 0 {
		s.routes = s.routes[:1]
	}
	first.job.Input.Blob = &schema.Blob{ID: "unread", Bytes: first.bytes, Chunk: 1}
	_, err = first.job.Validate(p.maxJobBytes)
	return s, err
}

func product(lengths []int) int {
	n := 1
	for _, length := range lengths {
		n *= length
	}
	return n
}

func (s *sender) inputIsBlob() bool  { return s.inBytes > s.limits.Job-s.overhead }
func (s *sender) outputIsBlob() bool { return s.outBytes > s.limits.Result-s.overhead }

// locate gives the job's files their names in a share, and drops those that lie in none.
func (p *Producer) locate(job *schema.Job) {
	for write, file := range map[bool]**schema.File{false: &job.Input.File, true: &job.Output} {
		if local := *file; local != nil && local.Share == "" {
			if *file = p.shares.Locate(local.Path, write); *file != nil {
				(*file).Offset = local.Offset
			}
		}
	}
}
