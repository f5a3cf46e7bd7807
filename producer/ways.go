package producer

import (
	"context"
	"sync"
	"time"
)

// Transport says which ways a producer's samples may take. Files in shares go by reference with either.
type Transport string

// The transports.
const (
	// Auto sends a large batch's samples directly to the workers, and a small job of Do as one
	// request. Whatever cannot go that way is stored. The answers are the same.
	Auto Transport = "auto"
	// Stored has the server store every job and result with its samples, so that others can read them.
	Stored Transport = "stored"
)

// The values of Part.Way.
const (
	wayDirect      = "direct"
	wayByReference = "reference"
	wayStored      = "stored"
)

// Some values of Part.WhyStored.
const (
	whyAsked    = "the transport is set to stored"
	whyDetached = "the batch is detached"
	whySmall    = "the batch is small"
	whyShared   = "the stream of results may have other readers"
)

// smallBytes is the most samples for which a direct transfer's extra messages are not worth it.
const smallBytes = 256 << 10

// way is how one bundle is to travel.
type way struct {
	direct bool
	jobs   int    // the most that a direct bundle should have
	trial  *trial // nil unless the bundle finds out whether a paused way works again

	// whyStored is for a bundle that is not direct. It is "" if that stores no samples worth speaking of.
	whyStored string
}

// chooseWay picks the direct way if the batch is worth it and the route allows it now.
func (b *batch) chooseWay(ctx context.Context, r *route) way {
	s := b.sender
	switch {
	case s.isByReference():
		return way{}
	case s.producer.transport == Stored:
		return way{whyStored: whyAsked}
	case r.queue.SharesResults():
		return way{whyStored: whyShared}
	case s.plan.split.Jobs() <= smallBytes/max(1, s.inputBytes(), s.output.maxBytes):
		return way{whyStored: whySmall}
	}
	if err := r.direct.receiveOffers(ctx, s.producer, r); err != nil {
		return way{whyStored: "this user may not receive workers' offers: " + err.Error()}
	}
	trial, why := r.direct.pause.check(time.Now())
	if why != "" {
		return way{whyStored: why}
	}
	return way{direct: true, jobs: b.bundleSize.get(), trial: trial}
}

// isByReference reports whether the inputs stay in their files, and so does the output unless it is small.
func (s *sender) isByReference() bool {
	return s.inputBytes() == 0 && (s.plan.job.Output != nil || s.output.maxBytes <= smallBytes)
}

const (
	firstPause   = 10 * time.Second
	longestPause = 5 * time.Minute
)

// pause keeps a producer off a way that has failed, so that not every job waits for the same failure.
// Afterwards one job at a time tries the way, until one succeeds. The zero pause is not in effect.
type pause struct {
	mu     sync.Mutex
	why    string // "" while the way works
	until  time.Time
	length time.Duration
	trying bool
}

// trial is one job's turn to find out whether a way works again. Its methods do nothing on nil.
type trial struct {
	pause *pause
	once  sync.Once
}

// check returns why the way must not be taken now, or "". The caller must end the trial, which may be nil.
func (p *pause) check(now time.Time) (t *trial, why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.why == "" || p.trying || now.Before(p.until) {
		return nil, p.why
	}
	p.trying = true
	return &trial{pause: p}, ""
}

// cause returns why the way has last failed, or "" if it has worked since.
func (p *pause) cause() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.why
}

// begin starts a pause, unless one is in effect. It is twice as long as the last, if that was not long ago.
func (p *pause) begin(now time.Time, why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Before(p.until) {
		return
	}
	if now.Sub(p.until) > longestPause {
		p.length = 0
	}
	p.length = min(max(2*p.length, firstPause), longestPause)
	p.until = now.Add(p.length)
	p.why = why
}

// succeed ends the pause.
func (t *trial) succeed() {
	if t == nil {
		return
	}
	t.once.Do(func() {
		t.pause.mu.Lock()
		defer t.pause.mu.Unlock()
		t.pause.why = ""
		t.pause.trying = false
	})
}

// end gives the turn back, unless the trial has succeeded.
func (t *trial) end() {
	if t == nil {
		return
	}
	t.once.Do(func() {
		t.pause.mu.Lock()
		defer t.pause.mu.Unlock()
		t.pause.trying = false
	})
}
