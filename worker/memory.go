package worker

import (
	"sync"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/transport/bulk"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/schema"
)

// memoryShares divide what the engine leaves of the worker's memory. Each is in bytes.
type memoryShares struct {
	messages int // of the jobs that are held
	calls    int // the same for calls
	params   int // the kernels, matrices and filters that are kept for the next job of their batch
	pooled   int // the largest buffer that is kept for the next job, which may need less
	jobs     int // all else that jobs need
}

func divideMemory(bytes int) memoryShares {
	s := memoryShares{
		messages: min(bytes/6, 512<<20),
		calls:    min(bytes/32, 64<<20),
		params:   min(bytes/16, 128<<20),
		pooled:   min(bytes/64, 32<<20),
	}
	s.jobs = bytes - s.messages - s.calls - s.params
	return s
}

// memoryNeeds are the bytes that a job needs beside its message.
type memoryNeeds struct {
	computing  int
	publishing int // once the engine's scratch is free again
}

// estimateMemory returns the needs of a decoded job.
func (w *worker) estimateMemory(t *task) memoryNeeds {
	loaded := w.inputBytes(t)
	for _, field := range t.job.Params.Arrays() {
		loaded += w.paramPlace(t, *field).Size(*field)
	}
	result := t.sizes.Arrays * (t.sizes.OutBytes + t.sizes.MetricBytes)
	message := min(result, t.route.queue.Limits().Result) // encoding may copy the result
	return memoryNeeds{computing: loaded + w.engine.Memory(&t.sizes), publishing: loaded + result + message}
}

// inputBytes returns what loading the job's inputs takes.
func (w *worker) inputBytes(t *task) int {
	bytes := 0
	for _, input := range place.Inputs(t.job) {
		if input == &t.job.Input || !sharesMainFile(t.job, input) {
			bytes += w.inputPlace(t, input).Size(input)
		}
	}
	return bytes
}

// slotBytes returns the size by which a decoded job takes slots.
func (w *worker) slotBytes(t *task) int {
	bytes := workingBytes(&t.sizes) + w.inputBytes(t)
	bypassesServer := w.requestedOutputPlace(t).Traits().BypassesServer
	for _, input := range place.Inputs(t.job) {
		bypassesServer = bypassesServer || w.inputPlace(t, input).Traits().BypassesServer
	}
	if bypassesServer && w.pinned == nil {
		// Such jobs arrive as fast as they are done, and with no pinned buffers the heap grows to twice what is in use.
		return 2 * bytes
	}
	return bytes
}

// workingBytes estimates a job's output and interim values, without the engine's scratch.
func workingBytes(sizes *schema.Sizes) int {
	if sizes.Arrays == 0 {
		return 0
	}
	// One array's transform may be larger than the whole output, if later steps reduce it.
	transformBytes := sizes.Precision.Complex().Size()
	for _, length := range sizes.N {
		transformBytes *= length
	}
	return max(sizes.Arrays*(sizes.OutBytes+op.TaskOf(sizes).InterimBytes), transformBytes)
}

// outputBuffer returns the memory in which the engine is to put the output.
// An output that travels through the server is computed inside its result's message.
func (w *worker) outputBuffer(t *task) place.Buffer {
	bytes := t.sizes.Arrays * t.sizes.OutBytes
	findsPeaks := op.TaskOf(t.sizes).Peaks != nil // only a table of them leaves the worker
	if findsPeaks || w.requestedOutputPlace(t).Traits().BypassesServer {
		memory, _ := w.borrowPinned(t, bytes)
		return place.Buffer{Memory: memory}
	}
	return w.messageBuffer(&t.borrowed, &t.sizes, t.envelopeBytes())
}

// messageBuffer returns memory for a result's message, with the output at its end.
func (w *worker) messageBuffer(b *borrowed, sizes *schema.Sizes, envelopeBytes int) place.Buffer {
	headroom := place.Headroom(envelopeBytes + sizes.Arrays*sizes.MetricBytes)
	return place.Buffer{Memory: b.borrow(&w.messageBuffers, headroom+sizes.Arrays*sizes.OutBytes), Headroom: headroom}
}

// borrowPinned is like borrow, but prefers pinned memory, which the device reaches with no further copy.
func (w *worker) borrowPinned(t *task, bytes int) (memory []byte, isPinned bool) {
	if w.pinned != nil {
		if memory, release := w.pinned.PinnedBuffer(bytes); memory != nil {
			t.borrowed.add(release)
			return memory, true
		}
	}
	return t.borrowed.borrow(&w.sampleBuffers, bytes), false
}

// bufferPool keeps buffers for the next job.
type bufferPool struct {
	buffers  sync.Pool // of *[]byte
	maxBytes int       // of one buffer
}

// borrowed is what a job must give back. Each function returns one thing to its pool.
type borrowed []func()

func (b *borrowed) add(release func()) { *b = append(*b, release) }

// borrow returns memory that is the job's until release. It is not cleared.
func (b *borrowed) borrow(pool *bufferPool, bytes int) []byte {
	buffer, _ := pool.buffers.Get().(*[]byte)
	if buffer == nil || cap(*buffer) < bytes {
		slack := min(bytes/8, 1<<20) // so that a slightly larger job can use it next
		buffer = new(bulk.NewBuffer(bytes, bytes+slack))
	}
	if cap(*buffer) <= pool.maxBytes {
		b.add(func() { pool.buffers.Put(buffer) })
	}
	return (*buffer)[:bytes]
}

// release gives everything back.
func (b *borrowed) release() {
	for _, release := range *b {
		release()
	}
	*b = nil
}
