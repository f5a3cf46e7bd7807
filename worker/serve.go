package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/schema"
)

// serve fetches jobs until Run's context ends or something fails, and then shuts down, in this order:
//
//  1. Fetching and calls stop, and jobs that have not started are handed back.
//  2. Started jobs go on until they are acknowledged, or else are handed back
//     after drainTimeout, or at once after a failure.
//  3. Progress reports stop, and the last acknowledgements are flushed.
func (w *worker) serve(drainTimeout time.Duration) error {
	var fetchers, reporters sync.WaitGroup
	reporting, stopReporting := context.WithCancel(context.Background())
	for _, r := range w.routes {
		fetchers.Go(func() { w.fetch(r) })
		fetchers.Go(func() { w.removeAbandoned(r) })
		reporters.Go(func() { w.admission.reportProgress(reporting, r) })
	}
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
	for _, r := range w.routes {
		r.queue.Flush()
	}
	return context.Cause(w.working)
}

// fetch pulls a route's jobs as fast as admission allows, and starts a goroutine for each.
func (w *worker) fetch(r *route) {
	defer r.jobs.Close()
	for w.taking.Err() == nil {
		message, err := r.jobs.Next(w.taking, w.admission.fetchable(r), r.wake)
		if err != nil && w.taking.Err() == nil {
			w.fail(err)
		}
		if message == nil {
			continue
		}
		t := &task{message: message, route: r, job: new(schema.Job)}
		w.admission.add(t)
		w.unfinished.Add(1)
		go func() {
			err := w.handle(t)
			if !errors.Is(err, errAbandoned) { // an abandoned task is finished already
				w.finish(t, err)
			}
		}()
	}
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
	w.admission.remove(t)
	w.unfinished.Done()
}

// handBack returns a job to its queue. Any cause but errDeclined also ends the worker.
func (w *worker) handBack(t *task, cause error) {
	w.retractCrashRecord(t, cause)
	if !errors.Is(cause, errDeclined) {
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
	t.message.Nak()
}
