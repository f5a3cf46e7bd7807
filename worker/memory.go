package worker

import (
	"sync"

	"github.com/fftq/fftq/internal/transport/place"
)

// memoryNeeded estimates the bytes that a decoded job needs beside its message.
func (w *worker) memoryNeeded(t *task) int {
	sizes := &t.sizes
	bytes := sizes.Arrays * sizes.OutBytes
	if sizes.Arrays > 0 {
		// One array's transform may be larger than the whole output, if later steps reduce it.
		transformBytes := sizes.Precision.Complex().Size()
		for _, length := range sizes.N {
			transformBytes *= length
		}
		bytes = max(bytes, transformBytes)
	}

	bypassesServer := w.requestedOutputPlace(t).Traits().BypassesServer
	for _, input := range place.Inputs(t.job) {
		from := w.inputPlace(t, input)
		bytes += from.Size(input)
		bypassesServer = bypassesServer || from.Traits().BypassesServer
	}
	if bypassesServer && w.pinned == nil {
		// Such jobs arrive as fast as they are done, and with no pinned buffers the heap grows to twice what is in use.
		return 2 * bytes
	}
	return bytes
}

// outputBuffer returns the memory in which the engine is to put the output.
// An output that travels through the server is computed inside its result's message.
func (w *worker) outputBuffer(t *task) place.Buffer {
	bytes := t.sizes.Arrays * t.sizes.OutBytes
	if w.requestedOutputPlace(t).Traits().BypassesServer {
		return place.Buffer{Memory: w.borrowPinned(t, bytes)}
	}
	headroom := place.Headroom(t.envelopeBytes() + t.sizes.Arrays*t.sizes.MetricBytes)
	return place.Buffer{Memory: t.borrow(&w.messageBuffers, headroom+bytes), Headroom: headroom}
}

// borrowPinned is like borrow, but prefers pinned memory, which the device reaches with no further copy.
func (w *worker) borrowPinned(t *task, bytes int) []byte {
	if w.pinned != nil {
		if memory, release := w.pinned.PinnedBuffer(bytes); memory != nil {
			t.releases = append(t.releases, release)
			return memory
		}
	}
	return t.borrow(&w.sampleBuffers, bytes)
}

// maxPooledBytes is the largest buffer that is kept for the next job.
const maxPooledBytes = 32 << 20

// borrow returns memory that is the task's until releaseBuffers. It is not cleared.
func (t *task) borrow(pool *sync.Pool, bytes int) []byte {
	buffer, _ := pool.Get().(*[]byte)
	if buffer == nil || cap(*buffer) < bytes {
		slack := min(bytes/8, 1<<20) // so that a slightly larger job can use it next
		buffer = new(make([]byte, bytes, bytes+slack))
	}
	if cap(*buffer) <= maxPooledBytes {
		t.releases = append(t.releases, func() { pool.Put(buffer) })
	}
	return (*buffer)[:bytes]
}

// releaseBuffers gives back all that the task has borrowed.
func (t *task) releaseBuffers() {
	for _, release := range t.releases {
		release()
	}
	t.releases = nil
}
