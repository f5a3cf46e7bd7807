package worker

import (
	"context"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// load waits for the memory that the job needs. It returns a copy of the job in which every array has its samples in Data.
func (w *worker) load(t *task) (*schema.Job, error) {
	if err := w.awaitMemory(t); err != nil {
		return nil, err
	}
	job := place.CopyJob(t.job)
	for _, field := range job.Params.Arrays() {
		param := new(**field) // a copy, since t.job points to the same array
		if err := w.paramPlace(t, param).Load(w.working, param); err != nil {
			return nil, err
		}
		*field = param
	}
	for _, input := range place.Inputs(job) {
		if err := w.inputPlace(t, input).Load(w.working, input); err != nil {
			return nil, err
		}
	}
	return job, w.admission.acquireToFinish(w.working, t, w.memoryNeeded(t))
}

// awaitMemory waits until the job may allocate. Slots stand for memory too. But a job whose
// samples come at another's pace must not keep a slot meanwhile, so its memory is counted apart.
func (w *worker) awaitMemory(t *task) error {
	if t.transfer == nil {
		return w.admission.acquire(w.taking, t, w.memoryNeeded(t))
	}
	release, err := w.transferMemory.acquire(w.taking, w.memoryNeeded(t))
	if err != nil {
		return errDeclined
	}
	t.borrowed.add(release)
	return nil
}

// hasTemporaryInput reports whether removeInputs has anything to remove.
func (w *worker) hasTemporaryInput(t *task) bool {
	for _, input := range place.Inputs(t.job) {
		if w.inputPlace(t, input).Traits().Temporary {
			return true
		}
	}
	return false
}

// removeInputs frees what the producer stored for this job alone. Params stay, because other jobs name them.
func (w *worker) removeInputs(t *task) {
	for _, input := range place.Inputs(t.job) {
		w.inputPlace(t, input).Remove(w.working, input)
	}
}

// paramCacheBytes bounds the kernels, matrices and filters that are kept for the next job of their batch.
const paramCacheBytes = 128 << 20

// paramKey identifies a blob among all those that a worker can reach.
type paramKey struct {
	queue *queue.Queue // not its name, which queues on different servers can share
	tag   string
	blob  schema.Blob
}

// cachedBlob is the place of a param that is a blob. It behaves as any blob, but is read from the server only once.
type cachedBlob struct {
	place.Blob
	queue *queue.Queue
	cache *cache.Cache[paramKey, []byte]
}

func (b cachedBlob) Load(ctx context.Context, a *schema.Array) error {
	key := paramKey{queue: b.queue, tag: b.Tag, blob: *a.Blob}
	data, err := b.cache.Get(key, func() ([]byte, int, error) {
		err := b.Blob.Load(ctx, a)
		return a.Data, len(a.Data) + len(key.tag), err
	})
	if err != nil {
		return err
	}
	a.Data = data
	a.Blob = nil
	return nil
}
