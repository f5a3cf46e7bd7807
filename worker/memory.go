package worker

import (
	"sync"

	"github.com/fftq/fftq/internal/transport/wire"
	"github.com/fftq/fftq/schema"
)

// memoryFor returns the bytes by which a job's share of the worker is measured.
func (w *worker) memoryFor(job *schema.Job, s *schema.Sizes) int {
	transform := s.Precision.Complex().Size() // the last steps may leave little of it
	for _, length := range s.N {
		transform *= length
	}
	bytes := max(s.Arrays*s.OutBytes, min(s.Arrays, 1)*transform)
	if blob := job.Input.Blob; blob != nil {
		bytes += blob.Bytes
	} else if file := job.Input.File; file != nil {
		bytes += file.Bytes
	}
	if w.lender == nil && (job.Input.File != nil || job.Output != nil) {
		return 2 * bytes // such jobs come as fast as they are done, and the heap grows to twice what is in use
	}
	return bytes
}

// maxSpareBytes is the most memory that is kept for the next job.
const maxSpareBytes = 32 << 20

// borrow returns memory that holds garbage, until the task gives it back.
func (w *worker) borrow(t *task, pool *sync.Pool, bytes int) []byte {
	spare, _ := pool.Get().(*[]byte)
	if spare == nil || cap(*spare) < bytes {
		spare = new(make([]byte, bytes, bytes+min(bytes/8, 1<<20)))
	}
	if cap(*spare) <= maxSpareBytes {
		t.borrowed = append(t.borrowed, func() { pool.Put(spare) })
	}
	return (*spare)[:bytes]
}

// borrowForFile prefers memory that the device reaches with no copy.
func (w *worker) borrowForFile(t *task, bytes int) []byte {
	if w.lender != nil {
		if memory, giveBack := w.lender.Lend(bytes); memory != nil {
			t.borrowed = append(t.borrowed, giveBack)
			return memory
		}
	}
	return w.borrow(t, &w.spareForFiles, bytes)
}

func (t *task) giveBack() {
	for _, f := range t.borrowed {
		f()
	}
	t.borrowed = nil
}

// roomForOutput returns where the engine is to put the output: if it is to travel, in its message.
func (w *worker) roomForOutput(t *task, s *schema.Sizes) []byte {
	if t.job.Output != nil {
		return w.borrowForFile(t, s.Arrays*s.OutBytes)
	}
	t.headroom = wire.Headroom(t.envelope() + s.Arrays*s.MetricBytes)
	t.message = w.borrow(t, &w.spare, t.headroom+s.Arrays*s.OutBytes)
	return t.message[t.headroom:]
}
