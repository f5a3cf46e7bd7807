package peaks

import (
	"errors"
	"slices"

	"github.com/fftq/fftq/internal/device"
)

// Whether a value at a piece's end is a peak depends on the next piece. So a piece's candidates begin
// with four entries that are no peaks. They give the plateau at each of its ends:
//
//	the last value of the first plateau, and the value after it
//	the value before the last plateau, and the first value of that plateau
//
// If the piece is all one plateau, the two values outside it are NaN.

// EdgeEntries is the number of those entries.
const EdgeEntries = 4

// Candidates returns all that a Finder needs to know of a piece, which has one value or more.
func Candidates[T device.Float](values []T, rule Rule) []Peak {
	f := NewFinder(rule)
	f.isPiece = true
	Scan(f, values)
	f.settle(f.tail.first)

	inside := slices.Concat(f.kept, f.pending)
	slices.SortFunc(inside, byIndex)
	return append([]Peak{
		{f.head.last, f.head.value}, {f.head.last + 1, f.head.inner},
		{f.tail.first - 1, f.tail.inner}, {f.tail.first, f.tail.value},
	}, inside...)
}

// Append gives the finder the next piece, by its Candidates and its number of values.
func (f *Finder) Append(candidates []Peak, length int) error {
	if len(candidates) < EdgeEntries || !slices.IsSortedFunc(candidates[EdgeEntries:], byIndex) {
		return errors.New("a piece's candidates for peaks are not in their order")
	}
	start := f.length
	f.length += length
	head := plateau{first: start, last: start + candidates[0].Index, value: candidates[0].Value, inner: candidates[1].Value}
	tail := plateau{first: start + candidates[3].Index, last: f.length - 1, value: candidates[3].Value, inner: candidates[2].Value}

	before := f.tail.value // the value before the head
	switch {
	case start == 0:
		before = head.value // the first plateau has no neighbour there, and so is no peak
	case head.value == f.tail.value:
		head.first = f.tail.first
		before = f.tail.inner
	default:
		f.consider(f.tail, f.tail.inner, head.value)
	}

	if head.last == tail.last { // the piece is one plateau, which may go on
		f.tail = head
		f.tail.inner = before
		return nil
	}
	f.consider(head, before, head.inner)
	for _, p := range candidates[EdgeEntries:] {
		f.add(Peak{Index: start + p.Index, Value: p.Value})
	}
	f.tail = tail
	return nil
}
