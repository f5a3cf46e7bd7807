package schedule

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// scratch is the host memory for the launches of one call of Run. A job's estimate covers one launch at a time.
// Further launches borrow from the engine's spare memory, or else wait. So no job ever waits for another's memory.
type scratch struct {
	spare *semaphore.Weighted // nil if there is no limit
	bytes int64               // of one launch

	ownInUse atomic.Bool
	returned chan struct{} // says that a launch has ended
}

func newScratch(spare *semaphore.Weighted, bytes int) *scratch {
	return &scratch{spare: spare, bytes: int64(bytes), returned: make(chan struct{}, 1)}
}

// take waits for the memory of one launch, and reports whether that is borrowed.
func (s *scratch) take(ctx context.Context) (borrowed bool, err error) {
	for s.spare != nil && !s.ownInUse.CompareAndSwap(false, true) {
		if s.spare.TryAcquire(s.bytes) {
			return true, nil
		}
		select {
		case <-s.returned:
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	return false, nil
}

// give returns what take has given.
func (s *scratch) give(borrowed bool) {
	if borrowed {
		s.spare.Release(s.bytes)
	} else {
		s.ownInUse.Store(false)
	}
	select {
	case s.returned <- struct{}{}:
	default:
	}
}
