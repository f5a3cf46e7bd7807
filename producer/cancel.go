package producer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
)

// ErrCancelled is in the error of a call whose batch someone has cancelled, as `fftq cancel` does. Test for it with errors.Is.
var ErrCancelled = errors.New("cancelled")

// cancelError returns the error of a batch if it is among some cancellations, or else nil.
func cancelError(cancellations queue.Cancellations, batch queue.BatchKey) error {
	cancellation, ok := cancellations.Of(batch)
	if !ok {
		return nil
	}
	return fmt.Errorf("batch %s was %w%s", batch.ID(), ErrCancelled, cancellation.ByWhom())
}

// cancelWatch holds the cancellations of a producer's attached batches, so that they share one request.
type cancelWatch struct {
	reading  sync.Mutex // is held during a request, and guards lastRead
	lastRead time.Time  // when the last request began

	mu    sync.Mutex
	found queue.Cancellations
}

// knownCancellation returns a batch's error if it is already known to be cancelled.
func (p *Producer) knownCancellation(batch queue.BatchKey) error {
	w := &p.cancellations
	w.mu.Lock()
	defer w.mu.Unlock()
	return cancelError(w.found, batch)
}

// lookForCancellation returns a batch's error if it was cancelled over maxAge ago, and perhaps if later.
// It returns nil if the server cannot tell.
func (p *Producer) lookForCancellation(ctx context.Context, batch queue.BatchKey, maxAge time.Duration) error {
	if batch.IsDetached() {
		found, _ := p.queue.ReadCancellations(ctx, batch.Group)
		return cancelError(found, batch)
	}
	oldest := time.Now().Add(-maxAge)
	w := &p.cancellations
	w.reading.Lock()
	defer w.reading.Unlock()
	if w.lastRead.Before(oldest) && ctx.Err() == nil {
		w.lastRead = time.Now()
		for _, r := range p.routes {
			found, _ := r.queue.ReadCancellations(ctx, p.name)
			w.add(found)
		}
	}
	return p.knownCancellation(batch)
}

func (w *cancelWatch) add(found queue.Cancellations) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.found == nil {
		w.found = queue.Cancellations{}
	}
	maps.Copy(w.found, found)
}

// lastLookTime bounds the look for a cancellation when a call has ended anyway.
const lastLookTime = 500 * time.Millisecond

// orCancelled returns a batch's error if it was cancelled, and otherwise err, which may be nil.
// Cancelling removes a batch's blobs and breaks its transfers, and the user should hear of the cause and not of those.
func (p *Producer) orCancelled(batch queue.BatchKey, err error) error {
	if errors.Is(err, ErrCancelled) {
		return err
	}
	ctx, cancel := context.WithTimeout(p.alive, lastLookTime)
	defer cancel()
	if cancelled := p.lookForCancellation(ctx, batch, 0); cancelled != nil {
		return cancelled
	}
	return err
}
