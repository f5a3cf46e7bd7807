package csv

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// findChannels takes every column of numbers as a channel, but for those in notChannels. It notes the columns
// that it leaves out. searchedForTimes says that the user has not said where the times are.
func (l *layout) findChannels(notChannels []*column, searchedForTimes bool) error {
	var unreadable []*column
	for _, c := range l.columns {
		isBlank := c.kind == kindEmpty && c.name == ""
		if isBlank || slices.Contains(notChannels, c) {
			continue
		}
		switch c.kind {
		case kindNumber:
			l.channels = append(l.channels, c)
		case kindBadNumber:
			unreadable = append(unreadable, c)
		case kindSparse:
			l.note("%s holds settings or is mostly empty, and was left out", c)
		default:
			l.note("%s holds no numbers and was left out", c)
		}
	}

	hasRate := l.statedHz() > 0 || (l.axis != nil && !l.axis.isIndex)
	hasSignal := slices.ContainsFunc(l.channels, func(c *column) bool { return !l.trendOf(c).rises() })
	for _, c := range unreadable {
		line, cell := l.head.firstBadCell(c)
		found := fmt.Sprintf("row %d has %s in %s", line, quote(cell), c)
		mayBeTimes := c.hasTimeName() || dateOrClock.MatchString(cell)
		switch {
		case !hasSignal:
			return fmt.Errorf("%s, neither a plain number nor a time like 2024-01-31 12:00:00.5; "+
				"mend the column, or choose others with --columns", found)
		case mayBeTimes && searchedForTimes && !hasRate:
			return fmt.Errorf("%s, not a time like 2024-01-31 12:00:00.5; write the times in that form, "+
				"or give --columns %s and --fs, which cannot show missing rows", found, columnNumbers(l.channels))
		}
		l.note("%s, not a plain number, so the column was left out", found)
	}

	if len(l.channels) == 0 {
		return errors.New("no column of numbers is left for a channel; name one with --columns, or check --time-column and --skip-rows")
	}
	// Where the signal is mostly empty, the times are all that is left.
	i := slices.IndexFunc(l.columns, func(c *column) bool { return c.kind == kindSparse })
	if i >= 0 && !hasSignal && l.axis == nil {
		return fmt.Errorf("%s is mostly empty, and the other columns only rise; delete the rows where it is empty, "+
			"or choose other columns with --columns", l.columns[i])
	}
	return nil
}

// firstBadCell returns the first cell of a column that is filled, but not with a finite number.
func (h *head) firstBadCell(c *column) (line int, cell string) {
	for _, r := range h.data {
		cell = r.cell(c.index)
		v, ok := parseNumber(cell)
		if cell != "" && (!ok || !isFinite(v)) {
			return r.line, cell
		}
	}
	return h.data[0].line, ""
}

// columnNumbers writes columns as --columns takes them. It shortens a long list.
func columnNumbers(columns []*column) string {
	const maxShown = 64
	var numbers []string
	for _, c := range columns[:min(len(columns), maxShown)] {
		numbers = append(numbers, strconv.Itoa(c.index+1))
	}
	if len(numbers) < len(columns) {
		numbers = append(numbers, "…")
	}
	return strings.Join(numbers, ",")
}
