package csv

import (
	"slices"
	"strconv"
)

// checkNumberNames looks at the first row of a table with no names. If it is the only row with numbers
// that have no decimals, it may hold names, such as the "0,1,2" of pandas. Three or more in sequence
// are taken for names. Any others are left as samples, because "0" or "0,1" may well begin a signal.
func (l *layout) checkNumberNames() {
	h := l.head
	first, rest := h.data[0], h.data[1:]
	hasInteger := func(r row) bool { return slices.ContainsFunc(r.cells, isInteger) }
	allIntegers := !slices.ContainsFunc(first.cells, func(cell string) bool { return !isInteger(cell) })
	if !allIntegers || len(rest) < minSteps || slices.ContainsFunc(rest, hasInteger) {
		return
	}
	beginsTimes := l.trendOf(l.columns[0]).risesInEveryRow()
	switch {
	case beginsTimes:
	case len(first.cells) >= 3 && first.countsUp():
		h.header = append(h.header, first)
		h.data = rest
		l.columns = h.findColumns()
		l.note("the numbers in row %d were taken for names; if they are samples, give --skip-rows %d", first.line, first.line-1)
	default:
		l.note("row %d (%s) was read as samples; if it holds names, give --skip-rows %d", first.line, quote(first.cells[0]), first.line)
	}
}

func isInteger(cell string) bool {
	_, err := strconv.Atoi(cell)
	return err == nil
}

// countsUp reports whether the row's cells are integers in sequence.
func (r row) countsUp() bool {
	start, _ := strconv.Atoi(r.cells[0])
	for i, cell := range r.cells {
		if n, err := strconv.Atoi(cell); err != nil || n != start+i {
			return false
		}
	}
	return true
}
