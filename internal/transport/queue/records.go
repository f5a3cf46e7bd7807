package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Priority weights a batch's share of the workers.
type Priority string

// The priorities.
const (
	Low    Priority = "low"
	Normal Priority = "normal"
	High   Priority = "high"
)

// Check refuses an unknown priority.
func (p Priority) Check() error {
	if p != Low && p != Normal && p != High {
		return fmt.Errorf("the priority is %.64q; use %s, %s or %s", string(p), Low, Normal, High)
	}
	return nil
}

// Record is what a producer says about one of its batches. docs/protocol.md explains the keys.
type Record struct {
	Owner    string   `json:"owner,omitempty"`
	Op       string   `json:"op,omitempty"`
	Input    string   `json:"input,omitempty"`
	Priority Priority `json:"priority,omitempty"`
	Queues   []string `json:"queues,omitempty"`

	Seconds     float64  `json:"seconds"`
	Bytes       int      `json:"bytes,omitempty"`
	BytesDone   int      `json:"bytes_done,omitempty"`
	SecondsLeft *float64 `json:"seconds_left,omitempty"`
	Flagged     int      `json:"flagged,omitempty"`
	Failed      int      `json:"failed,omitempty"`

	Jobs int `json:"jobs,omitempty"` // of a detached batch, once all are stored
}

// Notes are what one worker says about the jobs of one group that it has answered.
type Notes struct {
	Worker   string  `json:"worker"`
	Answered int     `json:"answered"`
	Seconds  float64 `json:"seconds"` // since it began the first of them
	Flagged  int     `json:"flagged,omitempty"`
	Failed   int     `json:"failed,omitempty"`
	Cause    string  `json:"cause,omitempty"` // of the latest failure, or else of the latest flagged part
}

// Cancellation says who has cancelled a batch.
type Cancellation struct {
	By string `json:"by,omitempty"`
	// Refuse asks workers to fail the batch's jobs, and not to drop them. A producer that reads no cancellations would send them again for ever.
	Refuse bool `json:"refuse,omitempty"`
}

// ByWhom returns " by NAME", or "" if the cancellation names nobody.
func (c Cancellation) ByWhom() string {
	if c.By == "" {
		return ""
	}
	return " by " + shorten(c.By)
}

const (
	// cancellationLifetime is how long a suspended producer can still learn that its batch was cancelled.
	cancellationLifetime = 7 * 24 * time.Hour
	// maxTextBytes bounds an owner, an input's name and a cause.
	maxTextBytes = 256
)

// shorten cuts a text to maxTextBytes, between two characters.
func shorten(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], "")
}

// WriteRecord stores or replaces a batch's record. It tries once. The error may be ErrDenied or ErrNoBatchStream.
func (q *Queue) WriteRecord(ctx context.Context, batch BatchKey, r Record, lifetime time.Duration) error {
	const maxQueues = 32
	r.Owner = shorten(r.Owner)
	r.Input = shorten(r.Input)
	r.Queues = r.Queues[:min(len(r.Queues), maxQueues)]
	return q.writeEntry(ctx, batch.subject(recordKind), r, lifetime)
}

// CorrectRecord is like WriteRecord, for when the earlier record would mislead. It tries for as long as the election of a leader takes.
func (q *Queue) CorrectRecord(ctx context.Context, batch BatchKey, r Record, lifetime time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	return q.retry(ctx, func() error { return q.WriteRecord(ctx, batch, r, lifetime) })
}

// RemoveRecord removes a batch's record, and the workers' notes if it is a whole group. It tries once, also after ctx has ended.
func (q *Queue) RemoveRecord(batch BatchKey) {
	_ = q.tryBriefly(func(ctx context.Context) error {
		q.removeEntries(ctx, batch.subject(recordKind))
		if batch.Call == "" {
			q.removeEntries(ctx, batch.Group+"."+notesKind+".*")
		}
		return ctx.Err()
	})
}

// Cancellations are those of some batches.
type Cancellations map[BatchKey]Cancellation

// Of returns the cancellation of a batch, or of its whole group.
func (c Cancellations) Of(batch BatchKey) (Cancellation, bool) {
	if found, ok := c[batch]; ok {
		return found, true
	}
	found, ok := c[batch.Whole()]
	return found, ok
}

func (c Cancellations) add(e *entry) {
	var cancellation Cancellation
	_ = json.Unmarshal(e.data, &cancellation) // it counts whatever it holds
	c[e.batch()] = cancellation
}

// ReadCancellations returns those of a group's batches. It tries once. The error may be ErrDenied or ErrNoBatchStream.
func (q *Queue) ReadCancellations(ctx context.Context, group string) (Cancellations, error) {
	entries, err := q.readEntries(ctx, group+"."+cancelKind+".*", 0)
	found := Cancellations{}
	for _, e := range entries {
		found.add(&e)
	}
	return found, err
}

// WriteCancellation stores a batch's cancellation. The error may be ErrDenied or ErrNoBatchStream.
func (q *Queue) WriteCancellation(ctx context.Context, batch BatchKey, c Cancellation) error {
	c.By = shorten(c.By)
	return q.retry(ctx, func() error { return q.writeEntry(ctx, batch.subject(cancelKind), c, cancellationLifetime) })
}
