package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/transport/queue"
)

// Cancellation is what CancelBatch has done.
type Cancellation struct {
	Queues  []string
	Jobs    int // those that were removed
	Results int // the same, of a detached batch
	// Missing says, in a sentence each, what keeps the cancellation from taking its full effect.
	Missing []string
}

// foundBatch is a batch in one queue.
type foundBatch struct {
	queue     *queue.Queue
	key       queue.BatchKey
	jobs      int
	results   int
	queues    []string // as its record names them
	hasRecord bool
	producer  queue.ProducerState // of an attached batch
}

// settleTime is how long a producer and the workers may take to learn of a cancellation, and so to go on storing.
const settleTime = 750 * time.Millisecond

// CancelBatch stores a batch's cancellation, and removes the batch. It looks in the named
// queues, or with no names in all that the user can find, and in any other that the batch's record names.
func CancelBatch(ctx context.Context, conn *nats.Conn, queueNames []string, id, by string) (*Cancellation, error) {
	keys, err := queue.BatchesOfID(id)
	if err != nil {
		return nil, err
	}
	lister := NewBatchLister(conn, queueNames)
	found, err := lister.findBatch(ctx, keys)
	if err != nil {
		return nil, err
	}

	done := &Cancellation{}
	for _, f := range found {
		if err := f.storeCancellation(ctx, by, &lister.roster, done); err != nil {
			return nil, err
		}
	}
	if err := removeBatch(ctx, found); err != nil {
		return nil, err
	}
	if done.Jobs == 0 {
		return done, nil
	}
	select {
	case <-time.After(settleTime):
	case <-ctx.Done():
	}
	return done, removeBatch(ctx, found)
}

func removeBatch(ctx context.Context, found []*foundBatch) error {
	for _, f := range found {
		if err := f.queue.RemoveBatch(ctx, f.key, false); err != nil {
			return fmt.Errorf("removing the batch from queue %s: %w", f.queue.Name, err)
		}
	}
	return nil
}

// storeCancellation fails if the batch would go on after its jobs were removed.
func (f *foundBatch) storeCancellation(ctx context.Context, by string, roster *roster, done *Cancellation) error {
	q := f.queue
	isWaitedFor := !f.key.IsDetached() && f.producer == queue.ProducerAlive
	mayBeOld := !f.key.IsDetached() && !f.hasRecord && f.producer != queue.ProducerGone
	err := q.WriteCancellation(ctx, f.key, queue.Cancellation{By: by, Refuse: mayBeOld})
	isUnavailable := errors.Is(err, queue.ErrDenied) || errors.Is(err, queue.ErrNoBatchStream)
	switch {
	case isUnavailable && isWaitedFor:
		return fmt.Errorf("batch %s was not cancelled, because its producer would send the jobs again; stop that program instead. "+
			"Cancelling it needs the stream FFT_BATCHES_%s, and the permissions for it: %w", f.key.ID(), q.Name, err)
	case err != nil && !isUnavailable:
		return fmt.Errorf("storing the cancellation in queue %s: %w", q.Name, err)
	}

	workers, missing := roster.attend(ctx, q, err)
	done.Queues = append(done.Queues, q.Name)
	done.Jobs += f.jobs
	done.Results += f.results
	done.Missing = append(done.Missing, missing...)
	if mayBeOld && f.jobs > 0 && err == nil && workers != queue.AnsweringWorkers {
		done.Missing = append(done.Missing, "the batch has no record, so its producer may be too old to see a cancellation, and no upgraded worker is up to refuse its jobs; "+
			"if it sends them again, stop that program")
	}
	return nil
}

// findBatch returns a batch once for each queue that holds something of it.
func (l *BatchLister) findBatch(ctx context.Context, keys []queue.BatchKey) ([]*foundBatch, error) {
	queues, err := l.findQueues(ctx)
	if err != nil {
		return nil, err
	}
	var found []*foundBatch
	var searched []string
	for i := 0; i < len(queues); i++ { // a record may add queues
		q := queues[i]
		searched = append(searched, q.Name)
		for _, key := range keys {
			f, err := findInQueue(ctx, q, key)
			if err != nil {
				return nil, fmt.Errorf("queue %s: %w", q.Name, err)
			}
			if f != nil {
				found = append(found, f)
				queues = l.withQueues(ctx, queues, f.queues)
			}
		}
	}
	switch {
	case len(found) > 0:
		return found, nil
	case len(searched) == 0:
		return nil, fmt.Errorf("there is no batch %s, since the server has no queue; check --server", keys[0].ID())
	}
	return nil, fmt.Errorf("there is no batch %s in queue %s; it has ended, or is on another queue or server", keys[0].ID(), strings.Join(searched, ", "))
}

// withQueues adds the named queues that the user can see. The producer clears any others when it learns of the cancellation.
func (l *BatchLister) withQueues(ctx context.Context, queues []*queue.Queue, names []string) []*queue.Queue {
	for _, name := range names {
		if q, err := l.queue(name); err == nil && !slices.Contains(queues, q) && q.IsVisible(ctx) {
			queues = append(queues, q)
		}
	}
	return queues
}

// findInQueue returns nil if the queue has no sign of the batch.
func findInQueue(ctx context.Context, q *queue.Queue, key queue.BatchKey) (*foundBatch, error) {
	survey, err := q.SurveyBatches(ctx, key.Group)
	if err != nil {
		return nil, err
	}
	f := &foundBatch{queue: q, key: key}
	_, exists := survey.Cancelled.Of(key) // so that cancelling twice is no error
	for other, traces := range survey.Batches {
		if other != key && other.Whole() != key {
			continue
		}
		exists = true
		f.jobs += traces.Jobs
		f.results += traces.Results
		if traces.Record != nil {
			f.hasRecord = true
			f.queues = traces.Record.Queues
		}
	}
	if !key.IsDetached() {
		if f.producer, err = q.ProducerOf(ctx, key.Group); err != nil {
			return nil, err
		}
		exists = exists || key.Call == "" && f.producer != queue.ProducerGone
	}
	if !exists {
		return nil, nil
	}
	return f, nil
}
