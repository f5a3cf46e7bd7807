package queue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
)

const (
	// followInterval is how often a worker that has jobs looks for new records and cancellations.
	followInterval = 250 * time.Millisecond
	// followIdleAfter is how long it goes on looking after it last had a question.
	followIdleAfter = 2 * time.Second
	// rereadInterval is how often it reads the whole stream, which shows what has been removed.
	rereadInterval = 10 * time.Second

	// attachedNotesLifetime is how long notes may outlast a batch whose producer does not remove them.
	attachedNotesLifetime = time.Minute
	// goodNotesInterval is how often notes are written while they gain no flagged or failed part.
	goodNotesInterval = time.Second
	// forgetNotesAfter is how long a worker keeps counting for a group that it has no jobs of.
	forgetNotesAfter = 10 * time.Minute
)

// Follower is a worker's view of its queue's batches. Priority, Cancelled and Refusal never wait for the
// server, and may be called from several goroutines at once. What they return is up to followInterval old.
// Without permission, or without the stream, every batch is normal and none is cancelled.
type Follower struct {
	queue     *Queue
	worker    string
	wake      chan struct{}
	firstRead chan struct{} // closed once Run has tried its first read

	mu         sync.Mutex
	lastAsked  time.Time
	priorities map[string]Priority // by group
	cancelled  Cancellations
	notes      map[string]*groupNotes // by group

	// Only Run uses these.
	position   uint64
	lastReread time.Time
	warned     bool
}

// groupNotes are a worker's running counts for one group.
type groupNotes struct {
	Notes
	token       string // the last of their subject, which no other counts have
	lifetime    time.Duration
	first, last time.Time
	lastTag     string

	written   Notes // as they were last stored, or found not worth storing
	writtenAt time.Time
}

// Outcome is how a job was answered.
type Outcome struct {
	Flagged, Failed bool
	Cause           string        // for a person, if it was flagged or failed
	Took            time.Duration // since the worker began it
	Keep            time.Duration // its result's lifetime
}

// Follow returns a follower for a worker of this name. It knows nothing until Run is called.
func (q *Queue) Follow(worker string) *Follower {
	return &Follower{
		queue:     q,
		worker:    shorten(worker),
		wake:      make(chan struct{}, 1),
		firstRead: make(chan struct{}),
		notes:     map[string]*groupNotes{},
	}
}

// AwaitFirstRead waits until Run has looked for cancellations once, so that a new worker does not compute a cancelled job.
// It does not wait long, since a server may never answer a user who lacks the permission.
func (f *Follower) AwaitFirstRead(ctx context.Context) {
	select {
	case <-f.firstRead:
	case <-ctx.Done():
	case <-time.After(requestTimeout):
	}
}

// Priority returns the priority of a tag's group. It also takes a group's name.
func (f *Follower) Priority(tag string) Priority {
	batch, _ := BatchOfTag(tag)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.markAsked()
	if priority, ok := f.priorities[batch.Group]; ok {
		return priority
	}
	return Normal
}

// Cancelled reports whether a tag's batch is known to be cancelled.
func (f *Follower) Cancelled(tag string) bool {
	batch, _ := BatchOfTag(tag)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.markAsked()
	_, ok := f.cancelled.Of(batch)
	return ok
}

// Refusal returns the message with which a job of this tag is to be failed, if its batch's cancellation asks for that.
func (f *Follower) Refusal(tag string) (message string, ok bool) {
	batch, _ := BatchOfTag(tag)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.markAsked()
	cancellation, _ := f.cancelled.Of(batch)
	return "the batch was cancelled" + cancellation.ByWhom(), cancellation.Refuse
}

// markAsked keeps Run looking. If it has been idle, it looks at once.
func (f *Follower) markAsked() {
	now := time.Now()
	if now.Sub(f.lastAsked) > followIdleAfter {
		f.wakeRun()
	}
	f.lastAsked = now
}

func (f *Follower) wakeRun() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// Note counts a job whose result this worker has stored. Call it for every one: the good ones of a detached batch give its speed.
func (f *Follower) Note(tag string, o Outcome) {
	if !o.Flagged && !o.Failed && !strings.HasPrefix(tag, DetachedPrefix) {
		return // a producer that waits measures its own speed
	}
	batch, ok := BatchOfTag(tag)
	if !ok {
		return
	}
	now := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.notes[batch.Group]
	if n == nil {
		n = &groupNotes{Notes: Notes{Worker: f.worker}, token: rand.Text(), first: now.Add(-o.Took), lifetime: attachedNotesLifetime}
		f.notes[batch.Group] = n
	}
	if batch.IsDetached() {
		n.lifetime = o.Keep
	}
	n.Answered++
	switch {
	case o.Failed:
		n.Failed++
		n.Cause = shorten(o.Cause)
	case o.Flagged:
		n.Flagged++
		if n.Failed == 0 {
			n.Cause = shorten(o.Cause)
		}
	}
	n.last = now
	n.lastTag = tag
	if isFirstProblem := (o.Flagged || o.Failed) && n.Flagged+n.Failed == 1; isFirstProblem {
		f.wakeRun()
	}
}

// Run creates the stream if it may, answers roll calls, reads new entries and writes the notes, until ctx ends.
// It then writes the last notes, so end ctx after the last job, and close the connection after Run has returned.
// lackOf returns why no worker can do some job of a group, or "".
func (f *Follower) Run(ctx context.Context, lackOf func(group string) string) {
	stop, err := f.queue.answerRollCalls(ctx, lackOf)
	if err == nil {
		defer stop()
	}
	_ = f.queue.createBatchStream(ctx) // read reports a lasting failure
	f.read(ctx)
	close(f.firstRead)
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			_ = f.queue.tryBriefly(func(ctx context.Context) error { return f.writeNotes(ctx, true) }) // the results hold the same facts
			return
		case <-ticker.C:
		case <-f.wake:
		}
		f.mu.Lock()
		isAsked := time.Since(f.lastAsked) <= followIdleAfter
		f.mu.Unlock()
		// An idle worker still rereads, so that it brings back a stream that was deleted.
		if isAsked || time.Since(f.lastReread) > rereadInterval {
			f.read(ctx)
		}
		_ = f.writeNotes(ctx, false) // the next tick tries again
	}
}

// read takes in the entries that are new, or from time to time all of them.
func (f *Follower) read(ctx context.Context) {
	if time.Since(f.lastReread) > rereadInterval {
		f.lastReread = time.Now()
		f.position = 0
	}
	isWhole := f.position == 0
	entries, err := f.queue.readEntries(ctx, ">", f.position)
	// Through a leaf node, a request to a stream that is missing only times out.
	if errors.Is(err, ErrNoBatchStream) || errors.Is(err, nats.ErrTimeout) {
		f.position = 0
		f.warnOnce(ctx, f.queue.createBatchStream(ctx))
		return
	}
	if err != nil {
		f.warnOnce(ctx, err)
		return
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if isWhole {
		f.priorities = map[string]Priority{}
		f.cancelled = Cancellations{}
	}
	for _, e := range entries {
		f.position = e.position
		switch e.kind {
		case cancelKind:
			f.cancelled.add(&e)
		case recordKind:
			var r Record
			if json.Unmarshal(e.data, &r) == nil && r.Priority.Check() == nil {
				f.priorities[e.group] = r.Priority
			}
		}
	}
}

func (f *Follower) warnOnce(ctx context.Context, err error) {
	isLasting := errors.Is(err, ErrDenied) || errors.Is(err, ErrNoBatchStream)
	if f.warned || !isLasting || ctx.Err() != nil {
		return
	}
	f.warned = true
	f.queue.config.Log.Info("working without batches' priorities and cancellations", zap.String("queue", f.queue.Name), zap.Error(err))
}

// writeNotes stores the notes that are due, or with isLast all that have changed. It stops at the first that it cannot store.
func (f *Follower) writeNotes(ctx context.Context, isLast bool) error {
	for group, n := range f.dueNotes(isLast) {
		if err := f.writeWhileBatchLasts(ctx, group+"."+notesKind+"."+n.token, &n); err != nil {
			return err
		}
		f.mu.Lock()
		f.notes[group].written = n.Notes
		f.notes[group].writtenAt = time.Now()
		f.mu.Unlock()
	}
	return nil
}

// writeWhileBatchLasts leaves no notes behind a batch that has been collected. Whoever
// removes a batch removes its notes last, so those that were stored while it had results go too.
func (f *Follower) writeWhileBatchLasts(ctx context.Context, subject string, n *groupNotes) error {
	q := f.queue
	if err := q.mayGetEntries(ctx); err != nil {
		return err
	}
	isGone := func() bool {
		for _, s := range []*stream{q.jobs, q.results} {
			if counts, err := q.countBySubjectOnce(ctx, s, n.lastTag); err != nil || len(counts) > 0 {
				return false
			}
		}
		return true
	}
	if isGone() {
		return nil
	}
	n.Seconds = time.Since(n.first).Seconds()
	if err := q.writeEntry(ctx, subject, n.Notes, n.lifetime); err != nil {
		return err
	}
	if isGone() {
		q.removeEntries(ctx, subject)
	}
	return nil
}

// dueNotes returns a copy of each group's notes that should be written now, and forgets old ones.
func (f *Follower) dueNotes(isLast bool) map[string]groupNotes {
	f.mu.Lock()
	defer f.mu.Unlock()
	due := map[string]groupNotes{}
	for group, n := range f.notes {
		_, isCancelled := f.cancelled[BatchKey{Group: group}]
		hasNewProblem := n.Flagged != n.written.Flagged || n.Failed != n.written.Failed
		switch {
		case isCancelled || time.Since(n.last) > forgetNotesAfter:
			delete(f.notes, group)
		case n.Answered == n.written.Answered:
		case isLast || hasNewProblem || time.Since(n.writtenAt) >= goodNotesInterval:
			due[group] = *n
		}
	}
	return due
}
