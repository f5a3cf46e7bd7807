package worker

// This file sets a direct transfer up. Its samples then move through place.WorkerDirect.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// listen opens the worker's port. It fails only if the user has named an address, since the worker can do without.
func (w *worker) listen(address direct.Address) error {
	if err := address.Check(); err != nil || address.Listen == direct.Off {
		return err
	}
	listener, err := direct.Listen(address)
	if err != nil && address.Listen != "" {
		return fmt.Errorf("--direct: %w", err)
	}
	if err != nil {
		w.log.Warn("taking no direct transfers", zap.Error(err))
	}
	w.listener = listener
	return nil
}

func (w *worker) stopListening() {
	w.calls.close()
	if w.listener != nil {
		w.listener.Close()
	}
}

// advertised returns the address that a route's producers are told to dial.
func (w *worker) advertised(r *route) string {
	if w.listener == nil {
		return direct.Off
	}
	return w.listener.Advertised(r.conn.LocalAddr())
}

func notSent(format string, args ...any) error {
	return &schema.Error{Code: schema.NotSent, Message: fmt.Sprintf(format, args...)}
}

// connect offers a transfer to the producer of a direct job, and waits until it has connected. For any other job it does nothing.
func (w *worker) connect(t *task) error {
	switch {
	case !t.job.Direct:
		return nil
	case w.listener == nil:
		return notSent("the worker was started with --direct off")
	case t.message.Attempt > 1:
		return notSent("the job was started before, and a direct job is tried only once")
	}
	t.isStarted = true
	inputs := 0
	for _, input := range place.Inputs(t.job) {
		if input.Direct {
			inputs++
		}
	}
	t.transfer = w.listener.NewTransfer(inputs, t.route.queue.IsEncrypted())
	t.transfer.Offer.Meta = t.job.Meta
	t.transfer.Offer.Key = t.message.Key
	t.transfer.Offer.Address = w.advertised(t.route)
	w.admission.awaitsTransfer(t)
	return w.offer(t)
}

// offerInterval is the time between repeats of an offer. Each makes up for one that was lost, and shows whether the producer is still there.
const offerInterval = time.Second

// offer publishes the job's offer until the producer connects.
func (w *worker) offer(t *task) error {
	message := t.transfer.Offer.Encode()
	for range direct.OfferLasts / offerInterval {
		ctx, cancel := context.WithTimeout(t.taking, offerInterval)
		failed := make(chan error, 1)
		go func() { failed <- t.route.queue.Offer(ctx, t.message.Tag, message) }()

		var err error
		select {
		case <-t.transfer.Connected():
			cancel()
			return nil
		case err = <-failed:
			cancel()
		}
		switch {
		case t.taking.Err() != nil:
			return errDeclined
		case errors.Is(err, queue.ErrNobodyListens):
			return notSent("the producer is gone, or does not get the worker's offers")
		case err != nil:
			return notSent("the worker may not publish offers: %v", err)
		}
	}
	return notSent("the producer has not connected to %s within %v", t.transfer.Offer.Address, direct.OfferLasts)
}

// endTransfer tells the producer that no more will come, if the job is direct.
func (t *task) endTransfer() {
	if t.transfer != nil {
		t.transfer.End()
	}
}

// maxTransferBytes bounds the inputs and outputs of one group's direct jobs at a worker. A larger job is alone.
const maxTransferBytes = 512 << 20

// awaitTransferMemory waits until a direct job is within that bound.
func (w *worker) awaitTransferMemory(t *task) error {
	free := t.group.transferMemory
	counted := int64(min(w.slotBytes(t), maxTransferBytes))
	if !free.TryAcquire(counted) {
		w.waitingTransfers.Add(1)
		defer w.waitingTransfers.Add(-1)
		if free.Acquire(t.taking, counted) != nil {
			return errDeclined
		}
	}
	t.borrowed.add(func() { free.Release(counted) })
	return nil
}

// isMemoryWanted reports whether a job is waiting for memory that a transfer may hold.
func (w *worker) isMemoryWanted() bool { return w.waitingTransfers.Load() > 0 || w.memory.isWanted() }
