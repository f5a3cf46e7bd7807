package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/transport/queue"
)

// serve fetches jobs until Run's context ends or something fails, and then shuts down, in this order:
//
//  1. Fetching and calls stop, and jobs that have not started are handed back.
//  2. Started jobs go on until they are acknowledged, or else are handed back
//     after drainTimeout, or at once after a failure.
//  3. Progress reports stop, and the last acknowledgements are flushed.
func (w *worker) serve(o *Options, drainTimeout time.Duration) error {
	var fetchers, reporters sync.WaitGroup
	reporting, stopReporting := context.WithCancel(context.Background())
	serveRoute := func(r *route) {
		w.admission.addRoute(r)
		fetchers.Go(func() { w.fetch(r) })
		fetchers.Go(func() { w.takeTurns(r) })
		fetchers.Go(func() { w.removeAbandoned(r) })
		reporters.Go(func() { w.admission.reportProgress(reporting, r) })
		reporters.Go(func() { w.watch(reporting, r) })
		reporters.Go(func() { r.batches.Run(reporting, r.lackOf) })
	}
	for _, r := range w.routes {
		serveRoute(r)
	}
	for _, given := range w.unopened {
		fetchers.Go(func() {
			if r := w.openLater(given, o); r != nil {
				serveRoute(r)
			}
		})
	}
	for _, r := range w.routes {
		r.batches.AwaitFirstRead(w.taking) // by then the queue has its stream of batches, which `cancel` needs
	}
	w.announce(o)
	<-w.taking.Done()
	if w.working.Err() == nil {
		w.log.Info("draining: finishing the jobs that have started, and taking no more", zap.Duration("drain_timeout", drainTimeout))
	}

	exitTime := min(drainTimeout/10, time.Second) // for handing jobs back, and for the process to end
	deadline := time.AfterFunc(drainTimeout-exitTime, func() { w.abandon(context.Cause(w.taking)) })
	fetchers.Wait()
	close(w.fetchingStopped)
	w.calls.close()
	w.unfinished.Wait()
	deadline.Stop()
	stopReporting()
	reporters.Wait()
	for _, r := range w.admission.routes {
		r.queue.Flush()
	}
	return context.Cause(w.working)
}

// fetch pulls a route's jobs as fast as admission allows, and starts each.
func (w *worker) fetch(r *route) {
	defer r.jobs.Close()
	r.batches.AwaitFirstRead(w.taking)
	for w.taking.Err() == nil {
		capacity := min(w.admission.fetchable(r), r.unmet.fetchable(time.Now()))
		if w.isCrowded() {
			capacity = 0
		}
		message, err := r.jobs.Next(w.taking, capacity, r.wake)
		if err != nil && w.taking.Err() == nil {
			w.fail(err)
		}
		if message != nil {
			w.startTask(r, message)
		}
	}
}

// startTask holds a job, and starts a goroutine for it.
func (w *worker) startTask(r *route, message *queue.Message) {
	t := w.newTask(r, message)
	w.admission.add(t)
	w.unfinished.Add(1)
	go func() {
		err := w.handle(t)
		if !errors.Is(err, errAbandoned) { // an abandoned task is finished already
			w.finish(t, err)
		}
	}()
}

// removeAbandoned clears away what killed producers have left on a route, for as long as the worker takes jobs.
func (w *worker) removeAbandoned(r *route) {
	if err := r.queue.RemoveAbandoned(w.taking); err != nil {
		w.log.Warn("what killed producers leave will stay until it expires", zap.Error(err))
	}
}

// finish ends a task, and is called once for each. If err is not nil, it hands the job back.
func (w *worker) finish(t *task, err error) {
	t.endTransfer()
	if err == nil {
		t.borrowed.release()
	} else {
		w.handBack(t, err)
	}
	t.drop() // this frees its contexts
	w.admission.remove(t)
	w.unfinished.Done()
}

// handBack returns a job to its queue. A cause that is neither errDeclined nor the job's withdrawal also ends the worker.
func (w *worker) handBack(t *task, cause error) {
	w.retractCrashRecord(t, cause)
	isWithdrawn := t.isWithdrawn() && !errors.Is(cause, device.ErrFault) // a request that was broken off may fail in any way
	if !isWithdrawn && !errors.Is(cause, errDeclined) {
		w.fail(cause)
	}
	if w.taking.Err() != nil {
		// The server could otherwise send the job straight back to this worker, where it would be lost until AckWait.
		<-w.fetchingStopped
	}
	if w.working.Err() == nil { // otherwise a launch may still be using the buffers
		t.borrowed.release()
	}
	w.admission.stopReporting(t)
	switch {
	case isWithdrawn && t.route.batches.Cancelled(t.message.Tag): // it may have been stored after its batch was purged
		t.message.Ack(w.working)
	case isWithdrawn:
		t.message.Withdraw()
	case t.isStarted:
		t.message.Nak()
	case errors.Is(cause, errClaimed):
		t.message.PutOff(4 * putOffFor(t.message.Deliveries+2)) // it comes again only in case its worker dies
	case errors.Is(cause, errCrowdedOut):
		t.message.PutOff(crowdedOutFor)
	case errors.Is(cause, errLeft):
		t.message.PutOff(min(putOffFor(t.message.Deliveries), t.route.jobs.AckWait()/2))
	default:
		t.message.PutOff(0)
	}
}
