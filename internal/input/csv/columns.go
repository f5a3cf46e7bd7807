package csv

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// labelRows is how many rows above the data may name the columns: a group, a
// name and a unit.
const labelRows = 3

type column struct {
	index  int
	kind   kind
	name   string
	labels []string // every cell above it, the nearest first
}

func (c *column) String() string {
	if c.name == "" {
		return fmt.Sprintf("column %d", c.index+1)
	}
	return fmt.Sprintf("column %d (%s)", c.index+1, quote(c.name))
}

func (h *head) findColumns() []*column {
	// The first row has no vote, as it may be a header of numbers.
	var counts [][kinds]int
	for _, r := range h.data[1:] {
		for i, cell := range r.cells {
			if i == len(counts) {
				counts = append(counts, [kinds]int{})
			}
			counts[i][kindOf(cell)]++
		}
	}
	// A column that few rows reach is a slip in those rows.
	for len(counts) > 1 && len(h.data) > 4 {
		if n := counts[len(counts)-1]; n[number] != 1 || n[text] > 0 || kindOf(h.data[0].cell(len(counts)-1)) == number {
			break
		}
		counts = counts[:len(counts)-1]
	}
	columns := make([]*column, len(counts))
	for i, n := range counts {
		c := &column{index: i}
		switch {
		case n[stamp] > n[number]+n[text]:
			c.kind = stamp
		case n[number] > 0 && (4*n[number] >= n[text] || kindOf(h.data[0].cell(i)) == number):
			c.kind = number
		case n[damaged] > n[text]:
			c.kind = damaged
		case n[text] > 0:
			c.kind = text
		}
		columns[i] = c
	}
	h.label(columns)
	return columns
}

func (h *head) label(columns []*column) {
	var above []row
	for i := len(h.header) - 1; i >= max(0, len(h.header)-labelRows); i-- {
		r := h.labelsIn(h.header[i])
		if fits(r, columns, h.separator) {
			above = append(above, r)
			// Only units have names above them; anything else there is a title.
			if !slices.ContainsFunc(r.cells, isUnit) {
				break
			}
		}
	}
	for _, c := range columns {
		for _, r := range above {
			if cell := r.cell(c.index); cell != "" {
				c.labels = append(c.labels, cell)
			}
		}
		if len(above) > 0 {
			c.name = above[min(1, len(above)-1)].cell(c.index)
		}
	}
}

// labelsIn drops a comment sign, and rejoins a name with the unit that a space
// has cut from it.
func (h *head) labelsIn(r row) row {
	var cells []string
	for i, cell := range r.cells {
		cell = strings.ToValidUTF8(cell, "\uFFFD")
		if i == 0 && (len(cell) > 1 || h.separator == ' ') && strings.IndexAny(cell, "#%") == 0 {
			if cell = strings.TrimSpace(cell[1:]); cell == "" {
				continue
			}
		}
		if n := len(cells); h.separator == ' ' && n > 0 && isBracketed(cell) && !isBracketed(cells[n-1]) {
			cells[n-1] += " " + cell
			continue
		}
		cells = append(cells, cell)
	}
	return row{r.line, cells}
}

// fits tells names and units from a title, which covers few of the columns or,
// cut at its spaces, too many.
func fits(r row, columns []*column, separator rune) bool {
	if separator == ' ' && len(r.cells) != len(columns) {
		return false
	}
	var values, named int
	for _, c := range columns {
		if c.kind.isValue() {
			if values++; r.cell(c.index) != "" {
				named++
			}
		}
	}
	return named > 0 && (named == values || len(r.cells) > 1 || isUnit(r.cell(0)))
}

// pick prefers a number to a name, so that every column can be reached.
func pick(columns []*column, flag, key string) (*column, error) {
	key = strings.TrimSpace(key)
	if n, err := strconv.Atoi(key); err == nil && n >= 1 && n <= len(columns) {
		return columns[n-1], nil
	}
	for _, matches := range []func(*column) bool{
		func(c *column) bool { return c.name == key },
		func(c *column) bool { return strings.EqualFold(c.name, key) },
		func(c *column) bool { return strings.EqualFold(withoutBrackets(c.name), key) },
	} {
		i := slices.IndexFunc(columns, matches)
		if i < 0 || key == "" {
			continue
		}
		if j := slices.IndexFunc(columns[i+1:], matches); j >= 0 {
			return nil, fmt.Errorf("%s %q fits columns %d and %d; give its number", flag, key, i+1, i+j+2)
		}
		return columns[i], nil
	}
	var some []string
	for _, c := range columns[:min(len(columns), 8)] {
		some = append(some, c.String())
	}
	return nil, fmt.Errorf("%s %q is none of the table's %d columns, which begin: %s", flag, key, len(columns), strings.Join(some, ", "))
}
