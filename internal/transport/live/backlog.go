// Package live computes the intervals of an input that cannot wait, such as a radio's. It reads ahead
// while results are outstanding, sends a late interval again, and hands the results over in order.
package live

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/fftq/fftq/schema"
)

// DefaultReadAhead holds about a minute of 8-bit I and Q at 2 million samples a second.
const DefaultReadAhead = 256 << 20

// Limits on the intervals that are with the workers. minIntervals may be, however large they are.
const (
	minIntervals = 2
	maxInFlight  = 16
	maxSentBytes = 128 << 20
)

// bookkeepingBytes is what an interval costs beside its samples, so that tiny ones are bounded too.
const bookkeepingBytes = 1 << 10

// Input is a source of intervals.
type Input struct {
	// Next waits for the next interval's job. It returns io.EOF after the last.
	Next func() (*schema.Job, error)
	// IntervalBytes is the size of the samples in one job.
	IntervalBytes int
	// ReadAhead is the most bytes of intervals that are read but not yet written. Two intervals are always allowed.
	// With 0, no more is read than can be sent at once, which suits a file.
	ReadAhead int
	// OnFull is called when reading must stop. It is not called again until half the backlog has gone.
	OnFull func(read, waiting int)
}

// Backlog holds the intervals that have been read, until their results are written.
type Backlog struct {
	maxHeld, maxSent int // in intervals

	arrived chan struct{} // gets a value when unsent or end has changed
	freed   chan struct{} // gets a value when held has fallen

	mu     sync.Mutex
	unsent []*schema.Job
	held   int   // the intervals that are unsent or in flight
	end    error // why reading has ended, or nil
}

// Read begins to read the input, and goes on until that ends or ctx does.
// Nothing waits for its goroutine, since a read from a pipe cannot be interrupted.
func Read(ctx context.Context, in Input) *Backlog {
	bytes := in.IntervalBytes + bookkeepingBytes
	b := &Backlog{arrived: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
	b.maxSent = max(minIntervals, min(maxInFlight, maxSentBytes/bytes))
	b.maxHeld = b.maxSent
	if in.ReadAhead > 0 {
		b.maxHeld = max(minIntervals, in.ReadAhead/bytes)
	}
	go b.read(ctx, in)
	return b
}

func (b *Backlog) read(ctx context.Context, in Input) {
	reported := false
	for read := 0; ctx.Err() == nil; {
		held := b.count()
		if held <= b.maxHeld/2 {
			reported = false
		}
		if held == b.maxHeld {
			if !reported && in.OnFull != nil {
				in.OnFull(read, held)
			}
			reported = true
			select {
			case <-b.freed:
			case <-ctx.Done():
			}
			continue
		}
		job, err := in.Next()
		b.add(job, err)
		if err != nil {
			return
		}
		read++
	}
}

func (b *Backlog) count() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held
}

// add notes what a read has returned.
func (b *Backlog) add(job *schema.Job, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.end = err
	if err == nil {
		b.unsent = append(b.unsent, job)
		b.held++
	}
	signal(b.arrived)
}

// take returns the oldest unsent job, or nil if there is none now.
func (b *Backlog) take() *schema.Job {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.unsent) == 0 {
		return nil
	}
	job := b.unsent[0]
	b.unsent[0] = nil
	b.unsent = b.unsent[1:]
	return job
}

// release frees the space of one interval that has been taken.
func (b *Backlog) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held--
	signal(b.freed)
}

// isDone reports whether reading has ended and every interval is released. It then returns the error of the last read.
func (b *Backlog) isDone() (bool, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.end == nil || b.held > 0 {
		return false, nil
	}
	if errors.Is(b.end, io.EOF) {
		return true, nil
	}
	return true, b.end
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
