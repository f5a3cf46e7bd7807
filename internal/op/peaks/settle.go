package peaks

import "slices"

// fate is what Distance does to a peak.
type fate uint8

const (
	untouched fate = iota // no higher peak is near it, so far
	open                  // it depends on peaks that have not been seen
	dropped
)

// settle decides the fate of as many pending peaks as it can. Further peaks may yet come from index next on.
func (f *Finder) settle(next int) {
	if f.rule.Distance <= 1 {
		f.kept = append(f.kept, f.pending...)
		f.pending = f.pending[:0]
	} else {
		f.applyDistance(next)
	}

	if count := f.rule.Count; count > 0 {
		slices.SortFunc(f.kept, highestFirst)
		if len(f.kept) >= count {
			f.kept = f.kept[:count]
			f.floor = f.kept[count-1].Value
			f.pending = slices.DeleteFunc(f.pending, func(p Peak) bool { return p.Value < f.floor })
		}
	}
	f.settleAt = leastSettled + 2*len(f.pending) + min(len(f.kept), f.rule.Count)
}

// applyDistance goes from the highest peak to the lowest, as SciPy does, and each one that is kept drops those near it.
// A peak near values that have not been seen stays pending, and so do the lower peaks near that one.
func (f *Finder) applyDistance(next int) {
	peaks, distance := f.pending, f.rule.Distance
	order := make([]int, len(peaks))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return highestFirst(peaks[i], peaks[j]) })

	fates := make([]fate, len(peaks))
	higherOpen := newNeighbourhoods(distance)
	for _, i := range order {
		p := peaks[i]
		if fates[i] == dropped {
			continue
		}
		nearUnseen := next-p.Index < distance || f.isPiece && p.Index-f.head.last < distance
		if nearUnseen || higherOpen.isNear(p.Index) {
			fates[i] = open
			higherOpen.add(p.Index)
			continue
		}
		f.kept = append(f.kept, p)
		for j := i - 1; j >= 0 && p.Index-peaks[j].Index < distance; j-- {
			fates[j] = dropped
		}
		for j := i + 1; j < len(peaks) && peaks[j].Index-p.Index < distance; j++ {
			fates[j] = dropped
		}
	}

	f.pending = peaks[:0]
	for i, p := range peaks {
		if fates[i] == open {
			f.pending = append(f.pending, p)
		}
	}
}

// neighbourhoods is a set of indexes that says quickly whether one of them is near another.
// It keeps the lowest and the highest in each cell, which is as long as the distance.
type neighbourhoods struct {
	distance int
	cells    map[int][2]int
}

func newNeighbourhoods(distance int) neighbourhoods {
	return neighbourhoods{distance: distance, cells: map[int][2]int{}}
}

func (n neighbourhoods) add(index int) {
	ends, found := n.cells[index/n.distance]
	if !found {
		ends = [2]int{index, index}
	}
	n.cells[index/n.distance] = [2]int{min(ends[0], index), max(ends[1], index)}
}

func (n neighbourhoods) isNear(index int) bool {
	cell := index / n.distance
	_, sharesCell := n.cells[cell]
	before, hasBefore := n.cells[cell-1]
	after, hasAfter := n.cells[cell+1]
	return sharesCell || hasBefore && index-before[1] < n.distance || hasAfter && after[0]-index < n.distance
}
