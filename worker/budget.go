package worker

import (
	"context"
	"slices"
	"sync"
)

// budget shares the memory for jobs out between groups.
//
// The group that has least goes first. A reserve is kept from groups that have
// much, so that a small job need not wait for the end of another group's long one.
type budget struct {
	total, reserve int

	mu      sync.Mutex
	used    int
	passed  int // the part of used that was granted past a waiting request
	byGroup map[*group]int
	waiting []*grant
}

// grant is a request for memory, and then the memory.
type grant struct {
	group     *group
	bytes     int
	hasPassed bool
	granted   chan struct{} // is closed once it is
}

// maxReserveBytes is enough for a few jobs of the usual size, with their scratch.
const maxReserveBytes = 256 << 20

func newBudget(total int) *budget {
	return &budget{total: total, reserve: min(total/8, maxReserveBytes), byGroup: map[*group]int{}}
}

// request asks for so many bytes, or for all if that is less. Whatever becomes of the grant, it must be released.
func (b *budget) request(g *group, bytes int) *grant {
	request := &grant{group: g, bytes: min(bytes, b.total), granted: make(chan struct{})}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(b.waiting, request)
	b.serve()
	return request
}

func (g *grant) isGranted() bool {
	select {
	case <-g.granted:
		return true
	default:
		return false
	}
}

// await reports whether the memory was granted before ctx ended.
func (g *grant) await(ctx context.Context) bool {
	select {
	case <-g.granted:
	case <-ctx.Done():
	}
	return g.isGranted()
}

// release gives memory back, or withdraws the request for it.
func (b *budget) release(g *grant) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if g.isGranted() {
		b.count(g, -g.bytes)
	} else {
		b.waiting = slices.DeleteFunc(b.waiting, func(other *grant) bool { return other == g })
	}
	b.serve()
}

// shrink gives back all but so many bytes of memory that was granted.
func (b *budget) shrink(g *grant, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if bytes < g.bytes {
		b.count(g, bytes-g.bytes)
		g.bytes = bytes
		b.serve()
	}
}

// isWanted reports whether a job is waiting for memory.
func (b *budget) isWanted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting) > 0
}

// crowdsOut reports whether a group's request for so many bytes would wait for another group's job that has taken some of the reserve.
func (b *budget) crowdsOut(g *group, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+bytes <= b.total {
		return false
	}
	for other, used := range b.byGroup {
		if other != g && used > b.total-b.reserve {
			return true
		}
	}
	return false
}

// serve grants all that it can.
func (b *budget) serve() {
	for next := b.next(); next != nil; next = b.next() {
		b.waiting = slices.DeleteFunc(b.waiting, func(other *grant) bool { return other == next })
		b.count(next, next.bytes)
		close(next.granted)
	}
}

// next returns the request to grant now, or nil.
func (b *budget) next() *grant {
	if len(b.waiting) == 0 {
		return nil
	}
	first := slices.MinFunc(b.waiting, func(x, y *grant) int { return b.byGroup[x.group] - b.byGroup[y.group] })
	if b.used+first.bytes <= b.limitFor(first) {
		return first
	}
	if b.used-b.passed+first.bytes <= b.limitFor(first) {
		return nil // only those that have passed it are in its way, so no more may
	}
	isBlocked := map[*group]bool{} // a request never passes one of its own group
	for _, request := range b.waiting {
		if !isBlocked[request.group] && b.isSmall(request) && b.used+request.bytes <= b.total {
			request.hasPassed = true
			return request
		}
		isBlocked[request.group] = true
	}
	return nil
}

// isSmall reports whether the reserve could hold all that the request's group would have.
func (b *budget) isSmall(request *grant) bool {
	return b.byGroup[request.group]+request.bytes <= b.reserve
}

// limitFor returns how much may be in use once a request is granted. A group's only job may use the reserve, however large it is.
func (b *budget) limitFor(request *grant) int {
	if b.isSmall(request) || b.byGroup[request.group] == 0 {
		return b.total
	}
	return b.total - b.reserve
}

func (b *budget) count(g *grant, bytes int) {
	b.used += bytes
	if g.hasPassed {
		b.passed += bytes
	}
	b.byGroup[g.group] += bytes
	if b.byGroup[g.group] == 0 {
		delete(b.byGroup, g.group)
	}
}
