package fleet

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/worker"
)

// Member is how one device stands, over all the workers that it has had.
type Member struct {
	Label string // cpu, or gpu and its number
	worker.Info
	Ready    bool
	Restarts int
	Problem  string // why its last worker ended, until another is ready
	Total    child.Tally
	Speed    float64 // bytes of input a second, lately
}

// speedOver is what lately means.
const speedOver = 10 * time.Second

// board is the news of a fleet's devices.
type board struct {
	mu      sync.Mutex
	members map[string]*entry
}

type entry struct {
	Member
	recent []instalment
}

type instalment struct {
	when  time.Time
	bytes int
}

func (b *board) change(label string, f func(*entry)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.members == nil {
		b.members = map[string]*entry{}
	}
	if b.members[label] == nil {
		b.members[label] = &entry{Member: Member{Label: label}}
	}
	f(b.members[label])
}

func (e *entry) forgetOld() {
	e.recent = slices.DeleteFunc(e.recent, func(i instalment) bool { return time.Since(i.when) > speedOver })
}

// hear takes a worker's news.
func (f *Fleet) hear(label string, news child.Event) {
	f.board.change(label, func(e *entry) {
		if news.Ready != nil {
			e.Info, e.Ready, e.Problem = *news.Ready, true, ""
		}
		if e.forgetOld(); news.Done != nil {
			e.Total.Add(news.Done)
			e.recent = append(e.recent, instalment{time.Now(), news.Done.InBytes})
		}
	})
	if news.Ready != nil && f.OnReady != nil {
		f.announced.Do(f.OnReady)
	}
}

func (f *Fleet) ended(label string, cause error) {
	f.board.change(label, func(e *entry) {
		if e.Ready = false; cause != nil {
			e.Problem = cause.Error()
		}
	})
}

// Members returns the devices that have had a worker.
func (f *Fleet) Members() (members []Member) {
	f.board.mu.Lock()
	defer f.board.mu.Unlock()
	for _, e := range f.board.members {
		e.forgetOld()
		m := e.Member
		m.Total.Jobs, m.Total.Errors = maps.Clone(m.Total.Jobs), maps.Clone(m.Total.Errors)
		for _, i := range e.recent { // work that has just begun is not averaged with the pause before it
			m.Speed += float64(i.bytes) / max(time.Since(e.recent[0].when), time.Second).Seconds()
		}
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Label, b.Label) })
	return members
}

// Ready reports whether some worker takes jobs.
func (f *Fleet) Ready() bool {
	return slices.ContainsFunc(f.Members(), func(m Member) bool { return m.Ready })
}
