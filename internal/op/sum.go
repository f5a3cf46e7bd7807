package op

import (
	"cmp"
	"maps"
	"slices"
)

// Sum adds up numbered terms that arrive in any order, or takes their maximum.
// It adds pairwise, in a tree that the numbers fix, so the order of arrival
// never changes a bit of the total. It keeps only the terms that wait for a
// neighbour, so one late term does not make it hold all the later ones.
type Sum struct {
	Max bool // the terms are then not negative

	terms   int
	waiting map[subtree]term
}

// subtree is the 2^level terms from number index·2^level on.
type subtree struct{ level, index int }

// term is values for the total's elements from first on.
type term struct {
	first  int
	values []float64
}

func (t term) end() int { return t.first + len(t.values) }

// Terms returns how many terms have been added.
func (s *Sum) Terms() int { return s.terms }

// Add adds a term to the total's elements from first on. Terms are numbered from 0.
// The sum keeps values, and changes them.
func (s *Sum) Add(number, first int, values []float64) {
	if s.waiting == nil {
		s.waiting = map[subtree]term{}
	}
	s.terms++
	at, sum := subtree{0, number}, term{first, values}
	for {
		sibling := subtree{at.level, at.index ^ 1}
		other, ok := s.waiting[sibling]
		if !ok {
			s.waiting[at] = sum
			return
		}
		delete(s.waiting, sibling)
		sum = s.combine(sum, other)
		at = subtree{at.level + 1, at.index / 2}
	}
}

// combine returns the sum of two terms, which does not depend on their order.
func (s *Sum) combine(a, b term) term {
	if b.first < a.first {
		a, b = b, a
	}
	if more := b.end() - a.end(); more > 0 {
		a.values = slices.Concat(a.values, make([]float64, more))
	}
	s.addTo(a.values[b.first-a.first:], b.values)
	return a
}

func (s *Sum) addTo(total, values []float64) {
	total = total[:len(values)]
	for i, v := range values {
		if s.Max {
			total[i] = max(total[i], v)
		} else {
			total[i] += v
		}
	}
}

// Total writes the sum of all the terms.
func (s *Sum) Total(total []float64) {
	clear(total)
	byFirstTerm := func(a, b subtree) int { return cmp.Compare(a.index<<a.level, b.index<<b.level) }
	for _, at := range slices.SortedFunc(maps.Keys(s.waiting), byFirstTerm) {
		t := s.waiting[at]
		s.addTo(total[t.first:], t.values)
	}
}
