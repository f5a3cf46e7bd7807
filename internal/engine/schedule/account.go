package schedule

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// Account is a group of jobs that share one turn on each device. Its methods may be called at any time.
type Account struct {
	weight atomic.Uint64 // the bits of a float64
	used   atomic.Int64  // nanoseconds

	mu        sync.Mutex
	standings []*standing // one for each device that it has used
}

// standing is an account's place in line for one device. The mutex of its lanes guards it.
type standing struct {
	account *Account
	lanes   *lanes
	// virtualTime is the seconds on lanes that the account has had, each divided by its weight.
	virtualTime float64
	launches    int // that wait or run
}

// NewAccount returns an account of weight 1.
func NewAccount() *Account {
	a := new(Account)
	a.SetWeight(1)
	return a
}

// SetWeight sets the account's share of a busy device, relative to the others. It ignores a weight that is not above 0.
func (a *Account) SetWeight(weight float64) {
	if weight > 0 {
		a.weight.Store(math.Float64bits(weight))
	}
}

// Used returns the time for which the account's launches have held lanes, added over the lanes.
func (a *Account) Used() time.Duration { return time.Duration(a.used.Load()) }

func (a *Account) standingOn(l *lanes) *standing {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.standings {
		if s.lanes == l {
			return s
		}
	}
	s := &standing{account: a, lanes: l}
	a.standings = append(a.standings, s)
	return s
}

func (s *standing) charge(d time.Duration) {
	s.account.used.Add(int64(d))
	s.virtualTime += d.Seconds() / math.Float64frombits(s.account.weight.Load())
}

type accountKey struct{}

// WithAccount returns a context whose launches are charged to the account.
func WithAccount(ctx context.Context, a *Account) context.Context {
	return context.WithValue(ctx, accountKey{}, a)
}
