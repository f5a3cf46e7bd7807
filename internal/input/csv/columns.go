package csv

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxLabelRows is how many rows above the data may describe the columns: a group, a name and a unit.
const maxLabelRows = 3

// maxColumnsShown is how many columns a message lists.
const maxColumnsShown = 8

type column struct {
	index  int // from 0
	kind   kind
	name   string
	labels []string // the cells above it, such as its unit and its name; the one nearest the data is first
}

// String names the column in a message.
func (c *column) String() string {
	if c.name == "" {
		return fmt.Sprintf("column %d", c.index+1)
	}
	return fmt.Sprintf("column %d (%s)", c.index+1, quote(c.name))
}

// kindCounts is how many cells of each kind a column has.
type kindCounts [kindCount]int

// findColumns returns the table's columns, with their kinds and labels.
func (h *head) findColumns() []*column {
	// The first row is not counted, because it may be a header made of numbers.
	firstRow := h.data[0]
	var counts []kindCounts
	for _, r := range h.data[1:] {
		for i, cell := range r.cells {
			if i == len(counts) {
				counts = append(counts, kindCounts{})
			}
			counts[i][kindOf(cell)]++
		}
	}
	// A last column with a single number is a mistake in that number's row, and not a column.
	for len(counts) > 1 && len(h.data) > 4 {
		last := len(counts) - 1
		isStray := counts[last][kindNumber] == 1 && counts[last][kindText] == 0 && kindOf(firstRow.cell(last)) != kindNumber
		if !isStray {
			break
		}
		counts = counts[:last]
	}

	columns := make([]*column, len(counts))
	for i := range columns {
		columns[i] = &column{index: i, kind: columnKind(counts[i], firstRow.cell(i))}
		if columns[i].kind == kindNumber {
			columns[i].kind = h.kindOfNumbers(i, counts[i])
		}
	}
	h.setLabels(columns)
	return columns
}

// columnKind leans towards numbers, so that a channel with some bad cells is refused and not left out.
func columnKind(n kindCounts, firstCell string) kind {
	switch {
	case n[kindTimestamp] > n[kindNumber]+n[kindText]:
		return kindTimestamp
	case n[kindNumber] > 0 && (4*n[kindNumber] >= n[kindText] || kindOf(firstCell) == kindNumber):
		return kindNumber
	case n[kindBadNumber] > n[kindText]:
		return kindBadNumber
	case n[kindText] > 0:
		return kindText
	}
	return kindEmpty
}

// kindOfNumbers tells a column that may be a channel from one of settings, of occasional marks, or of NaN alone.
func (h *head) kindOfNumbers(index int, n kindCounts) kind {
	if n[kindNumber] > minSteps && len(h.values(index)) == 0 {
		return kindBadNumber
	}
	empty := len(h.data) - 1 - n[kindNumber] - n[kindBadNumber] - n[kindText] - n[kindTimestamp]
	if empty < minSteps {
		return kindNumber
	}
	hasBareNumber := slices.ContainsFunc(h.data, func(r row) bool {
		return kindOf(r.cell(index)) == kindNumber && !r.hasLabelBefore(index)
	})
	endsEarly := h.data[len(h.data)-1].cell(index) == ""
	holdsSettings := endsEarly && !hasBareNumber
	if holdsSettings || 2*empty > len(h.data) {
		return kindSparse
	}
	return kindNumber
}

// setLabels gives the columns their labels and names, from the rows just above the data.
func (h *head) setLabels(columns []*column) {
	var labelRows []row // going up from the data
	for _, r := range slices.Backward(lastRows(h.header, maxLabelRows)) {
		r = h.cleanLabels(r)
		statesRate := len(h.statementsIn(r, row{})) > 0
		if statesRate || !h.linesUp(r, columns) {
			continue
		}
		labelRows = append(labelRows, r)
		// A row of units may have a row of names above it. Whatever is above the names is a title.
		if !slices.ContainsFunc(r.cells, isUnit) {
			break
		}
	}
	if len(labelRows) == 0 {
		return
	}
	names := labelRows[0]
	if len(labelRows) > 1 {
		names = labelRows[1] // the first holds the units
	}
	for _, c := range columns {
		c.name = names.cell(c.index)
		for _, r := range labelRows {
			if cell := r.cell(c.index); cell != "" {
				c.labels = append(c.labels, cell)
			}
		}
	}
}

// cleanLabels drops a comment sign from the start of a row. If the separator is a space,
// it also joins a unit in brackets to its name again, as in "Time (s)".
func (h *head) cleanLabels(r row) row {
	var cells []string
	for i, cell := range r.cells {
		cell = strings.ToValidUTF8(cell, "\uFFFD")
		// Between other separators than spaces, a lone "#" or "%" is a column's name.
		hasCommentSign := i == 0 && strings.IndexAny(cell, "#%") == 0 && (len(cell) > 1 || h.separator == ' ')
		if hasCommentSign {
			cell = strings.TrimSpace(cell[1:])
			if cell == "" {
				continue
			}
		}
		previous := len(cells) - 1
		if h.separator == ' ' && previous >= 0 && isBracketed(cell) && !isBracketed(cells[previous]) {
			cells[previous] += " " + cell
			continue
		}
		cells = append(cells, cell)
	}
	return row{line: r.line, cells: cells}
}

// linesUp reports whether r's cells stand above the columns, as names and units do. A title
// does not: it covers few of the columns or, if it was split at its spaces, too many.
func (h *head) linesUp(r row, columns []*column) bool {
	if h.separator == ' ' && len(r.cells) != len(columns) {
		return false
	}
	var valueColumns, labelled int
	for _, c := range columns {
		if !c.kind.isValue() {
			continue
		}
		valueColumns++
		if r.cell(c.index) != "" {
			labelled++
		}
	}
	if labelled == 0 {
		return false
	}
	return labelled == valueColumns || len(r.cells) > 1 || isUnit(r.cell(0))
}

// lookUpColumn returns the column that key, the value of a flag, stands for. It tries key as
// a number first, so that every column can be chosen even where the names are numbers.
func lookUpColumn(columns []*column, flag, key string) (*column, error) {
	key = strings.TrimSpace(key)
	if n, err := strconv.Atoi(key); err == nil && n >= 1 && n <= len(columns) {
		return columns[n-1], nil
	}
	strictestFirst := []func(*column) bool{
		func(c *column) bool { return c.name == key },
		func(c *column) bool { return strings.EqualFold(c.name, key) },
		func(c *column) bool { return strings.EqualFold(withoutBrackets(c.name), key) },
	}
	for _, matches := range strictestFirst {
		i := slices.IndexFunc(columns, matches)
		if i < 0 || key == "" {
			continue
		}
		later := columns[i+1:]
		if j := slices.IndexFunc(later, matches); j >= 0 {
			return nil, fmt.Errorf("%s %q fits columns %d and %d; give its number", flag, key, i+1, later[j].index+1)
		}
		return columns[i], nil
	}
	var shown []string
	for _, c := range columns[:min(len(columns), maxColumnsShown)] {
		shown = append(shown, c.String())
	}
	return nil, fmt.Errorf("%s %q is none of the table's %d columns, which begin: %s", flag, key, len(columns), strings.Join(shown, ", "))
}
