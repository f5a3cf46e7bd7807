package csv

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A head ends at whichever of these comes first.
const (
	headRows  = 2000
	headBytes = 2 << 20
)

// A head is the first rows of a table, split at one separator. Every guess about the table is made from it.
type head struct {
	separator rune
	header    []row // the rows above the data: titles, settings, names and units
	data      []row

	skipped       []row // the first rows that the user skips
	skippedLabels int   // how many rows at the top of the header were skipped too
}

func readHead(ctx context.Context, in input, separator rune) (*head, error) {
	r, err := in.open(ctx, separator)
	if err != nil {
		return nil, err
	}
	var rows []row
	for len(rows) < headRows && r.csv.InputOffset() < headBytes {
		next, err := r.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{line: next.line, cells: slices.Clone(next.cells)})
	}
	start := dataStart(rows)
	return &head{
		separator: separator,
		header:    append(r.skippedLabels, rows[:start]...),
		data:      rows[start:],

		skipped:       r.skipped,
		skippedLabels: len(r.skippedLabels),
	}, nil
}

// dataStart returns the index of the first row of data. That is the first row with the same pattern as the last rows.
func dataStart(rows []row) int {
	usual := usualPattern(rows)
	if usual == "" {
		return len(rows)
	}
	start := slices.IndexFunc(rows, func(r row) bool { return r.pattern() == usual })
	// Damaged rows at the top of the data count as data, so that they are refused and not silently lost.
	for start > 0 && rows[start-1].mayBeData(usual) && !endsInNames(rows[:start], usual) && !endsInSetting(rows[:start], rows[start:]) {
		start--
	}
	// If there are several rows of data further up, the last rows were a footer.
	const run = 4
	for i := 0; i+run <= start; i++ {
		if rows[i].startsWithValue() && haveOnePattern(rows[i:i+run]) {
			return i
		}
	}
	return start
}

// endsInNames reports whether the last of the rows holds names that look like numbers, or begin like them.
func endsInNames(rows []row, usual string) bool {
	last := len(rows) - 1
	if last == 0 && rows[0].hasDefaultNames() {
		return true
	}
	// Several such rows are data with units in its cells.
	followsData := last > 0 && rows[last-1].mayBeData(usual)
	return rows[last].hasNamesAt(usual) && !followsData
}

// endsInSetting reports whether the last row above the data is one of several like "Gain,10",
// where the data leaves its first column empty.
func endsInSetting(above, data []row) bool {
	last := len(above) - 1
	isSetting := func(r row) bool { return isText(r.cells[0]) && strings.HasPrefix(r.pattern(), "tv") }
	if !strings.HasPrefix(data[0].pattern(), " v") || !isSetting(above[last]) {
		return false
	}
	// Text further down shows that the column holds marks. The last rows may be a footer.
	hasMarks := slices.ContainsFunc(data[:len(data)/2], func(r row) bool { return r.cells[0] != "" })
	return !hasMarks && slices.ContainsFunc(above[:last], isSetting)
}

// hasNamesAt reports whether r has a name, such as "3.3V" or "0 (Unit: V)", wherever the usual pattern has a value.
func (r row) hasNamesAt(usual string) bool {
	for i := range usual {
		cell := r.cell(i)
		isName := strings.ContainsFunc(cell, unicode.IsLetter) && !kindOf(cell).isValue() && !missingValue.MatchString(cell)
		if usual[i] == 'v' && !isName {
			return false
		}
	}
	return true
}

// hasDefaultNames reports whether r is ",0,1,2", as pandas heads its index and columns that have no names.
func (r row) hasDefaultNames() bool {
	for i, cell := range r.cells[1:] {
		if cell != strconv.Itoa(i) {
			return false
		}
	}
	return r.cells[0] == ""
}

func haveOnePattern(rows []row) bool {
	pattern := rows[0].pattern()
	return !slices.ContainsFunc(rows[1:], func(r row) bool { return r.pattern() != pattern })
}

// usualPattern returns the commonest pattern among the last rows that have values.
func usualPattern(rows []row) string {
	const voters = 7
	votes := map[string]int{}
	var usual string
	voted := 0
	for i := len(rows) - 1; i >= 0 && voted < voters; i-- {
		pattern := rows[i].pattern()
		if pattern == "" {
			continue
		}
		voted++
		// A short table may have more rows of settings, such as "Gain,10", than of data.
		// So a row that starts with a value has more votes.
		if rows[i].startsWithValue() {
			votes[pattern] += 4
		} else {
			votes[pattern]++
		}
		if votes[pattern] > votes[usual] {
			usual = pattern
		}
	}
	return usual
}

// pattern says which of the row's cells are values. It has one letter for each cell up to the last
// value: 'v' for a value, 't' for a first cell that holds something else, and a space for any other.
func (r row) pattern() string {
	letters := make([]byte, len(r.cells))
	for i, cell := range r.cells {
		letters[i] = ' '
		if kindOf(cell).isValue() {
			letters[i] = 'v'
		}
	}
	pattern := strings.TrimRight(string(letters), " ")
	if pattern != "" && pattern[0] == ' ' && r.cells[0] != "" {
		return "t" + pattern[1:]
	}
	return pattern
}

// mayBeData reports whether r may be a damaged row of data, where a sound one has the usual pattern.
func (r row) mayBeData(usual string) bool {
	first := r.firstFilled()
	// Two empty columns before the data leave room for a setting beside it.
	hasSettingBeside := strings.HasPrefix(usual, "  ") && strings.HasSuffix(r.pattern(), usual[2:]) && len(r.pattern()) == len(usual)
	if isText(first) && !hasSettingBeside {
		isComment := first[0] == '#'
		isSetting := strings.ContainsAny(first, ":=")
		_, statesRate := findLabel(first)
		if isComment || isSetting || statesRate || isTimeName(first) {
			return false
		}
	}
	isTitle := len(r.cells) == 1 && strings.Count(usual, "v") > 1 && kindOf(first) != kindNumber
	if isTitle {
		return false
	}

	// Look at the cells where the data has its values.
	var texts, badNumbers int
	for i := range usual {
		if usual[i] != 'v' {
			continue
		}
		switch kindOf(r.cell(i)) {
		case kindNumber, kindTimestamp:
			return true
		case kindText:
			texts++
		case kindBadNumber:
			// Above a table of several columns, a dash means that its column has no unit.
			if r.cell(i) != "-" || len(usual) == 1 {
				badNumbers++
			}
		}
	}
	return badNumbers > 0 && texts == 0
}
