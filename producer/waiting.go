package producer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// Busy workers are no fault, so they are mentioned later than other causes: sooner if they work for someone else.
	sharedWaitAfter = 2 * time.Second
	ownWaitAfter    = 10 * time.Second
	// repeatAfter is the least time between two lines that give the same cause.
	repeatAfter = 5 * time.Minute
)

// waitCause is why no result comes. The zero value means that no cause is worth a line.
type waitCause struct {
	kind    string // stays the same while only a number in the message changes
	message string
	details []zap.Field
}

// waitExplainer logs what a route's batches wait for, once for all of them.
type waitExplainer struct {
	mu       sync.Mutex
	lastLook time.Time
	lastKind string
	lastLine time.Time
}

// explainSilence logs why a batch has had no result for some time, unless that has been said.
func (p *Producer) explainSilence(ctx context.Context, r *route, batch queue.BatchKey, silence time.Duration) {
	e := &r.explainer
	if !e.mu.TryLock() { // another batch is finding out
		return
	}
	defer e.mu.Unlock()
	if time.Since(e.lastLook) < watchInterval*3/4 {
		return
	}
	e.lastLook = time.Now()
	cause := findWaitCause(ctx, r.queue, batch, silence)
	isRepeat := cause.kind == e.lastKind && time.Since(e.lastLine) < repeatAfter
	if cause.kind == "" || isRepeat || ctx.Err() != nil {
		return
	}
	e.lastKind = cause.kind
	e.lastLine = time.Now()
	p.log.Warn(cause.message, append(cause.details, zap.String("queue", r.queue.Name), zap.String("batch", batch.ID()))...)
}

func findWaitCause(ctx context.Context, q *queue.Queue, batch queue.BatchKey, silence time.Duration) waitCause {
	if err := q.CheckStore(ctx); err != nil {
		return waitCause{kind: "disk", message: "waiting for the server's disk", details: []zap.Field{zap.Error(err)}}
	}
	workers, ackWait := q.Attend(ctx)
	if workers == queue.NoWorker {
		return waitCause{kind: "no worker", message: "waiting for a worker; `fftq worker` starts one"}
	}
	if stream := q.NearlyFullStream(ctx); stream != "" {
		message := "waiting for room: results that nobody has collected fill a stream; a larger --stream-bytes makes more"
		return waitCause{kind: "room", message: message, details: []zap.Field{zap.String("stream", stream)}}
	}
	if workers == queue.SilentWorkers && silence > ackWait {
		return waitCause{kind: "silent", message: "waiting for workers that hold jobs and ask for no more: they are busy, or have died; `fftq worker` starts another"}
	}
	if workers == queue.UnknownWorkers || silence < sharedWaitAfter {
		return waitCause{}
	}
	if lack := q.WhatWorkersLack(ctx, batch.Tag()); lack != "" {
		return waitCause{kind: "unable", message: "waiting for a worker that can do the job", details: []zap.Field{zap.String("why", lack)}}
	}
	return busyCause(workers, q.OtherGroups(ctx, batch.Tag()), silence)
}

// busyCause is for a queue that has workers, and so many other batches.
func busyCause(workers queue.Attendance, others int, silence time.Duration) waitCause {
	batches := english.Plural(others, "other batch", "other batches")
	switch {
	case others > 0 && workers == queue.AnsweringWorkers:
		return waitCause{kind: "shared", message: fmt.Sprintf("waiting for busy workers, which this batch shares with %s; `fftq batches` lists them", batches)}
	case others > 0:
		return waitCause{kind: "shared", message: fmt.Sprintf("waiting for busy workers, with up to %s ahead; `fftq batches` lists them", batches)}
	case silence >= ownWaitAfter:
		return waitCause{kind: "own", message: "waiting for busy workers, which have jobs of this batch or of other queues"}
	}
	return waitCause{}
}
