package csv

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// separators are tried in this order, and the earlier wins a tie.
const separators = "\t;, "

// findHead splits the first rows at each separator in turn, and returns the head with the best score.
func findHead(ctx context.Context, in input, o Options) (*head, error) {
	heads := map[rune]*head{}
	var best *head
	var bestScore score
	var firstErr error
	for _, separator := range separators {
		h, err := readHead(ctx, in, separator)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		heads[separator] = h
		s := h.score()
		if s.digits == 0 {
			continue
		}
		if separator == ' ' && best != nil && (splitsOffUnits(h, best) || splitsName(h, best)) {
			continue
		}
		if best == nil || s.beats(bestScore) {
			best, bestScore = h, s
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if best == nil {
		return nil, cmp.Or(firstErr, fmt.Errorf("found no row of plain numbers parted by commas, semicolons, tabs or spaces; "+
			"if the data begins after row %d, give --skip-rows", in.skipRows+headRows))
	}
	if len(best.data) == 1 {
		return nil, fmt.Errorf("only row %d holds numbers; a signal must run down a column, so save the table transposed", best.data[0].line)
	}

	// If the rows are like "1,5", they have no tab, so the head for tabs holds them unsplit.
	split, unsplit := heads[','], heads['\t']
	if hasData(split) && hasData(unsplit) && split.hasAmbiguousCommas() {
		return resolveCommas(split, unsplit, o)
	}
	return best, nil
}

func hasData(h *head) bool { return h != nil && len(h.data) > 1 }

// A score says how well a separator splits the data.
type score struct {
	digits    int // in the cells that are values
	nonValues int // cells that are neither values nor empty
	width     int // cells in the last row
}

func (h *head) score() score {
	var s score
	for _, r := range h.data {
		s.width = len(r.cells)
		for _, cell := range r.cells {
			switch k := kindOf(cell); {
			case k.isValue():
				s.digits += countDigits(cell)
			case k != kindEmpty:
				s.nonValues++
			}
		}
	}
	return s
}

func countDigits(cell string) int {
	n := 0
	for _, c := range cell {
		if c >= '0' && c <= '9' {
			n++
		}
	}
	return n
}

func (s score) beats(other score) bool {
	if s.digits != other.digits {
		return s.digits > other.digits
	}
	// "12:00:00,5" could be one time with a decimal comma. Times alone are no
	// signal, so prefer to read it as a time and a sample.
	if other.width == 1 && s.width > 1 {
		return true
	}
	return s.nonValues < other.nonValues
}

// splitsOffUnits reports whether splitting at spaces scores well only because it cuts
// units off numbers. It would read "3,1 V", under the names "a,b", as the number 3.1.
func splitsOffUnits(atSpaces, other *head) bool {
	return other.hasNameForEachColumn() && !atSpaces.hasNameForEachColumn() &&
		slices.ContainsFunc(atSpaces.data[0].cells, isText)
}

// splitsName reports whether splitting at spaces makes a row of data out of a name such as "0 (Unit: V)" or "5 V".
func splitsName(atSpaces, other *head) bool {
	first := atSpaces.data[0]
	second := first.cell(1)
	isAboveData := first.line < other.data[0].line && len(atSpaces.data) == len(other.data)+1
	return isAboveData && (strings.IndexAny(second, "([") == 0 || isUnit(second))
}

// hasNameForEachColumn reports whether there are several columns, and the row above the data has as many cells.
func (h *head) hasNameForEachColumn() bool {
	width := len(h.data[len(h.data)-1].cells)
	return width > 1 && len(h.header) > 0 && len(h.header[len(h.header)-1].cells) == width
}

// These patterns match a row's cells joined by a NUL. A comma would not do, since a quoted cell may hold one.
var (
	// mayBeOneNumber matches "1", "1,5" and "1,5e3".
	mayBeOneNumber = regexp.MustCompile(`^[-+−]?\d+(\x00\d+)?([eE][-+]?\d+)?$`)
	// mustBeOneNumber matches "-0,5", "1,05" and "1,5e3", which nobody would write for two numbers.
	mustBeOneNumber = regexp.MustCompile(`^[-−]0\x00|\x00(0\d|\d+[eE])`)
)

func (r row) matches(pattern *regexp.Regexp) bool {
	return pattern.MatchString(strings.Join(r.cells, "\x00"))
}

// hasAmbiguousCommas reports whether the rows of a head that was split at commas are like "1,5",
// which may be one number or two. A row with a bad cell is evidence for neither reading.
func (h *head) hasAmbiguousCommas() bool {
	commas := 0
	for _, r := range h.data {
		switch {
		case r.matches(mayBeOneNumber):
			commas += len(r.cells) - 1
		case len(r.cells) > 1 && r.pattern() == strings.Repeat("v", len(r.cells)):
			return false // these can only be several values
		}
	}
	return commas > 0
}

// resolveCommas chooses between reading rows like "1,5" as two columns (split) and as one (unsplit).
func resolveCommas(split, unsplit *head, o Options) (*head, error) {
	names := split.nameCells()
	hasDecimalCommas := slices.ContainsFunc(split.data, func(r row) bool { return r.matches(mustBeOneNumber) })
	// "U,V" above decimal commas is one name and its unit.
	hasTwoNames := len(names) == 2 && (!hasDecimalCommas || !isUnit(names[1]))
	flagsSayTwo := (o.TimeColumn != "" && o.TimeColumn != noTimeColumn) || slices.Contains(o.Columns, "2")
	flagsSayOne := slices.Equal(o.Columns, []string{"1"}) && o.TimeColumn == noTimeColumn
	switch {
	case hasTwoNames, flagsSayTwo:
		return split, nil
	case hasDecimalCommas, flagsSayOne:
		return unsplit, nil
	case len(split.data) > minSteps && trendOf(split.values(0)).countsRows():
		return split, nil
	}
	i := slices.IndexFunc(unsplit.data, func(r row) bool { return strings.Contains(r.firstFilled(), ",") })
	example := unsplit.data[max(0, i)]
	return nil, fmt.Errorf("row %d has %s, which may be two numbers or one with a decimal comma; "+
		"give --columns 1,2 or --time-column 1 for two, or --columns 1 --time-column none for one", example.line, quote(example.firstFilled()))
}

// nameCells returns the cells of the row above the data. If that row is a lone unit, it returns those of the row above it.
func (h *head) nameCells() []string {
	n := len(h.header)
	if n == 0 {
		return nil
	}
	cells := h.header[n-1].cells
	if n > 1 && len(cells) == 1 && isUnit(cells[0]) {
		return h.header[n-2].cells
	}
	return cells
}
