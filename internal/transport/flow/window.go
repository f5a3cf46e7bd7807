package flow

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Limits are a window's settings.
type Limits struct {
	FirstBytes int // the limit until something has been measured
	MaxBytes   int // is exceeded only by one thing alone
	MinCount   int // so many things may be in flight however slow they are, so that the link never idles

	Now func() time.Time // default time.Now
}

// Window lets things go, in the order in which they ask, while the bytes in flight are within a Gauge's limit.
type Window struct {
	limits Limits

	mu      sync.Mutex
	gauge   Gauge
	bytes   int // in flight
	count   int // likewise
	waiting []*Slot
	passing *Window // for things that overtake; nil until one does
}

// NewWindow returns an empty window.
func NewWindow(l Limits) *Window {
	if l.Now == nil {
		l.Now = time.Now
	}
	return &Window{limits: l, gauge: Gauge{Limit: l.FirstBytes, MaxBytes: l.MaxBytes}}
}

// Slot is one thing's space in a window. Only the first call of Done, DoneWithin or Cancel counts.
type Slot struct {
	window   *Window
	bytes    int
	sent     Mark
	admitted chan struct{} // nil if it never waited
	inFlight bool
}

type overtakingKey struct{}

// Overtaking returns a context whose things wait only for each other, under a second set of each window's limits.
// It is for the copy of something that is stuck, and may have filled the windows.
func Overtaking(ctx context.Context) context.Context {
	return context.WithValue(ctx, overtakingKey{}, true)
}

// passingWindow returns the window for things that overtake.
func (w *Window) passingWindow() *Window {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.passing == nil {
		w.passing = NewWindow(w.limits)
	}
	return w.passing
}

// Acquire waits until so many more bytes may be in flight.
func (w *Window) Acquire(ctx context.Context, bytes int) (*Slot, error) {
	if ctx.Value(overtakingKey{}) != nil {
		w = w.passingWindow()
	}
	s := &Slot{window: w, bytes: bytes}
	w.mu.Lock()
	if len(w.waiting) == 0 && w.fits(bytes) {
		w.admit(s)
		w.mu.Unlock()
		return s, nil
	}
	s.admitted = make(chan struct{})
	w.waiting = append(w.waiting, s)
	w.mu.Unlock()

	select {
	case <-s.admitted:
		return s, nil
	case <-ctx.Done():
		s.Cancel()
		return nil, context.Cause(ctx)
	}
}

func (w *Window) fits(bytes int) bool {
	total := w.bytes + bytes
	return w.count == 0 || total <= w.gauge.Limit || w.count < w.limits.MinCount && total <= w.limits.MaxBytes
}

func (w *Window) admit(s *Slot) {
	w.bytes += s.bytes
	w.count++
	s.sent = w.gauge.Mark(w.limits.Now())
	s.inFlight = true
}

// InFlight returns the bytes in flight.
func (w *Window) InFlight() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.bytes
}

// Age returns how long the thing has been in flight.
func (s *Slot) Age() time.Duration { return s.window.limits.Now().Sub(s.sent.Time) }

// Done frees the slot of a thing that has been delivered.
func (s *Slot) Done() { s.DoneWithin(Target) }

// DoneWithin is Done for a thing that may rightly take another time than Target.
func (s *Slot) DoneWithin(target time.Duration) {
	w := s.window
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.inFlight {
		w.gauge.Record(s.sent, s.bytes, w.limits.Now(), target)
	}
	w.free(s)
}

// Cancel frees the slot of a thing whose time says nothing about the link.
func (s *Slot) Cancel() {
	w := s.window
	w.mu.Lock()
	defer w.mu.Unlock()
	w.free(s)
}

func (w *Window) free(s *Slot) {
	if s.inFlight {
		s.inFlight = false
		w.bytes -= s.bytes
		w.count--
	} else {
		w.waiting = slices.DeleteFunc(w.waiting, func(other *Slot) bool { return other == s })
	}
	for len(w.waiting) > 0 && w.fits(w.waiting[0].bytes) {
		next := w.waiting[0]
		w.waiting = w.waiting[1:]
		w.admit(next)
		close(next.admitted)
	}
}
