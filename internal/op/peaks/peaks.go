// Package peaks finds what scipy.signal.find_peaks finds, in values that may come in pieces.
// A peak is a value that is higher than both its neighbours, or the middle of a plateau that is higher than both.
package peaks

import (
	"cmp"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/device"
)

// Peak is a value and its index.
type Peak struct {
	Index int
	Value float64
}

// Rule says which peaks are kept.
type Rule struct {
	Threshold float64 // the least value; −Inf for any
	Distance  int     // a peak is dropped if a higher one that is kept lies nearer than this
	Count     int     // only so many of the highest are kept; 0 for all
}

// A plateau is one or more equal values in a row. A Finder keeps the one at each end of what it has seen.
type plateau struct {
	first, last int
	value       float64
	inner       float64 // the value beside it, away from that end; NaN if the plateau is all there is
}

// Finder takes consecutive values, and holds on only to those that may yet be kept as peaks.
type Finder struct {
	rule    Rule
	isPiece bool // other values may come before its own

	length     int
	head, tail plateau

	floor    float64 // no lower peak can be kept
	kept     []Peak  // those that Distance is sure to keep
	pending  []Peak  // those whose fate is open, by index
	settleAt int     // how many may be pending before it is worth a look
}

const leastSettled = 1024

// NewFinder returns a finder for a signal from its start.
func NewFinder(rule Rule) *Finder {
	return &Finder{rule: rule, floor: rule.Threshold, settleAt: leastSettled}
}

// Find returns the peaks of a whole signal, as Finish does.
func Find[T device.Float](values []T, rule Rule) []Peak {
	f := NewFinder(rule)
	Scan(f, values)
	return f.Finish()
}

// Scan gives the finder the next values.
func Scan[T device.Float](f *Finder, values []T) {
	const blockLength = 256
	for block := range slices.Chunk(values, blockLength) {
		if !skipLowBlock(f, block) {
			scanBlock(f, block)
		}
	}
}

// skipLowBlock passes over a block that can hold no peak, as most do when there is a threshold. It reports whether it could.
func skipLowBlock[T device.Float](f *Finder, block []T) bool {
	last := len(block) - 1
	tailIsOpen := f.tail.first == 0 || f.tail.value >= f.floor // it may yet become the head, or a peak
	if tailIsOpen || last == 0 || block[last] == block[last-1] {
		return false
	}
	floor := f.floor
	for _, value := range block {
		if float64(value) >= floor {
			return false
		}
	}
	f.length += len(block)
	f.tail = plateau{first: f.length - 1, last: f.length - 1, value: float64(block[last]), inner: float64(block[last-1])}
	return true
}

// scanBlock looks at each of one or more values.
func scanBlock[T device.Float](f *Finder, values []T) {
	if f.length == 0 {
		f.tail = plateau{value: float64(values[0]), inner: math.NaN()}
		f.length = 1
		values = values[1:]
	}
	// The tail is kept in variables, since this loop sees every value.
	first, level, before := f.tail.first, f.tail.value, f.tail.inner
	for i, v := range values {
		value := float64(v)
		if value == level {
			continue
		}
		index := f.length + i
		if first == 0 {
			f.head = plateau{last: index - 1, value: level, inner: value}
		} else if level >= f.floor {
			f.consider(plateau{first: first, last: index - 1, value: level}, before, value)
		}
		first, level, before = index, value, level
	}
	f.length += len(values)
	f.tail = plateau{first: first, last: f.length - 1, value: level, inner: before}
	if first == 0 {
		f.head = f.tail
	}
}

// consider adds a plateau that has these neighbours, if it is a peak. A NaN is neither higher nor lower than anything.
func (f *Finder) consider(r plateau, before, after float64) {
	if before < r.value && after < r.value {
		f.add(Peak{Index: (r.first + r.last) / 2, Value: r.value})
	}
}

// add takes a peak that lies after all the earlier ones.
func (f *Finder) add(p Peak) {
	if p.Value < f.floor {
		return
	}
	f.pending = append(f.pending, p)
	if len(f.pending) >= f.settleAt {
		f.settle(p.Index + 1)
	}
}

// Finish returns the peaks that have not been taken. With a Count the highest comes first, and otherwise they are by index.
func (f *Finder) Finish() []Peak {
	f.settle(math.MaxInt)
	slices.SortFunc(f.kept, f.rule.Compare)
	return f.kept
}

// Take returns, and forgets, peaks that no later value can undo. With a Count there are none before the end.
func (f *Finder) Take() []Peak {
	if f.rule.Count > 0 {
		return nil
	}
	taken := f.kept
	f.kept = nil
	slices.SortFunc(taken, byIndex)
	return taken
}

// Compare gives the order in which Finish returns peaks.
func (r Rule) Compare(a, b Peak) int {
	if r.Count > 0 {
		return highestFirst(a, b)
	}
	return byIndex(a, b)
}

func byIndex(a, b Peak) int { return cmp.Compare(a.Index, b.Index) }

// highestFirst puts the earlier of two equal peaks first.
func highestFirst(a, b Peak) int { return cmp.Or(cmp.Compare(b.Value, a.Value), byIndex(a, b)) }
