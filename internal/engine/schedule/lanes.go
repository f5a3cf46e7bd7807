package schedule

import (
	"context"
	"slices"
	"sync"
	"time"
)

// maxLag is how far, in virtual seconds, an account with launches under way may fall behind.
// One that can use only a few lanes would otherwise bank credit for the rest.
const maxLag = 0.1

// lanes hands out a device's lanes by start-time fair queueing: a free lane goes
// to the waiting account with the least virtual time.
type lanes struct {
	unnamed *Account // for the jobs that have none
	meter   *Meter

	mu      sync.Mutex
	free    int
	waiting []*turn // in order of arrival
	clock   float64 // the latest virtual time at which a lane was given
	waking  bool    // a timer will end the device's rest
}

// turn is one launch's claim on a lane.
type turn struct {
	standing *standing
	granted  chan struct{} // is closed once it has the lane; nil if it did not wait
	began    time.Time
}

func newLanes(count int, meter *Meter) *lanes {
	return &lanes{unnamed: NewAccount(), meter: meter, free: count}
}

// standingOf returns the standing of the context's account.
func (l *lanes) standingOf(ctx context.Context) *standing {
	account, _ := ctx.Value(accountKey{}).(*Account)
	if account == nil {
		account = l.unnamed
	}
	return account.standingOn(l)
}

// acquire waits for a lane. It returns nil if ctx ends first, or if needless, which may be nil, is closed.
func (l *lanes) acquire(ctx context.Context, s *standing, needless <-chan struct{}) *turn {
	t := l.enqueue(s)
	if t.granted == nil {
		return t
	}
	select {
	case <-t.granted:
		return t
	case <-ctx.Done():
	case <-needless:
	}
	if !l.withdraw(t) {
		l.release(t)
	}
	return nil
}

func (l *lanes) enqueue(s *standing) *turn {
	l.mu.Lock()
	defer l.mu.Unlock()
	earliest := l.clock
	if s.launches > 0 {
		earliest -= maxLag
	}
	s.virtualTime = max(s.virtualTime, earliest)
	s.launches++

	t := &turn{standing: s}
	l.waiting = append(l.waiting, t)
	l.dispatch()
	if t.began.IsZero() {
		t.granted = make(chan struct{})
	}
	return t
}

// withdraw takes a turn out of the line. It returns false if the turn has its lane already.
func (l *lanes) withdraw(t *turn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.waiting, t)
	if i < 0 {
		return false
	}
	l.waiting = slices.Delete(l.waiting, i, i+1)
	t.standing.launches--
	return true
}

// release frees a turn's lane. Its time is divided among the payers, or with none is charged to the turn's own account.
func (l *lanes) release(t *turn, payers ...*standing) {
	held := time.Since(t.began)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(payers) == 0 {
		t.standing.charge(held)
	}
	for _, payer := range payers {
		payer.charge(held / time.Duration(len(payers)))
	}
	t.standing.launches--
	l.free++
	l.dispatch()
	l.meter.end()
}

// dispatch gives the free lanes away, unless the device must rest. The caller holds l.mu.
func (l *lanes) dispatch() {
	for l.free > 0 && len(l.waiting) > 0 && !l.waking {
		if rest := l.meter.rest(); rest > 0 {
			l.waking = true
			time.AfterFunc(rest, l.wake)
			return
		}
		next := 0
		for i, t := range l.waiting {
			if t.standing.virtualTime < l.waiting[next].standing.virtualTime {
				next = i
			}
		}
		t := l.waiting[next]
		l.waiting = slices.Delete(l.waiting, next, next+1)
		l.clock = max(l.clock, t.standing.virtualTime)
		l.free--
		l.meter.begin()
		t.began = time.Now()
		if t.granted != nil {
			close(t.granted)
		}
	}
}

func (l *lanes) wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waking = false
	l.dispatch()
}
