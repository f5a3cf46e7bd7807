package worker

import (
	"context"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/device/hostmem"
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
		if err := w.paramPlace(t, param).Load(t.working, param); err != nil {
			return nil, err
		}
		*field = param
	}
	for _, input := range place.Inputs(job) {
		if input != &job.Input && sharesMainFile(t.job, input) {
			input.Data = job.Input.Data
			input.File = nil
		} else if err := w.inputPlace(t, input).Load(t.working, input); err != nil {
			return nil, err
		}
	}
	return job, w.admission.acquireToFinish(t.working, t, w.slotBytes(t))
}

// sharesMainFile reports whether an input names the same bytes as the job's main input, as a reference often does.
func sharesMainFile(job *schema.Job, input *schema.Array) bool {
	return input.File != nil && job.Input.File != nil && *input.File == *job.Input.File
}

// awaitMemory waits until the job may allocate. Slots stand for its group's memory too. But a job whose
// samples come at another's pace must not keep a slot meanwhile, so its group counts its memory apart.
func (w *worker) awaitMemory(t *task) error {
	var err error
	if t.transfer == nil {
		err = w.admission.acquire(t.taking, t, w.slotBytes(t))
	} else {
		err = w.awaitTransferMemory(t)
	}
	if err != nil {
		return err
	}
	if err := w.awaitGrant(t, t.needs.computing); err != nil {
		return err
	}
	hostmem.MakeRoom(t.needs.computing)
	return nil
}

// awaitGrant waits for so much of the worker's memory, unless the job has all of it already.
// The job gives up its slots while it waits, because a job that has the memory may be waiting for them.
func (w *worker) awaitGrant(t *task, bytes int) error {
	if t.memory != nil {
		return nil
	}
	request := w.memory.request(t.group, bytes)
	t.memory = request
	t.borrowed.add(func() { w.memory.release(request) })
	if request.isGranted() {
		return nil
	}
	return w.admission.withoutSlots(t.taking, t, func() bool { return request.await(t.taking) })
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
