package csv

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxColumnsShown is how many columns a message lists.
const maxColumnsShown = 8

// A layout says what each column of a table is for.
type layout struct {
	head              *head
	columns           []*column // all of them
	channels          []*column
	userChoseChannels bool
	axis              *axis // nil without a time or index column

	numbers numberReader
	notes   []string
}

func newLayout(h *head, o Options) (*layout, error) {
	l := &layout{head: h, columns: h.findColumns(), userChoseChannels: len(o.Columns) > 0}

	// One row of names is the usual thing, and needs no note.
	hasNames := slices.ContainsFunc(l.columns, func(c *column) bool { return c.name != "" })
	onlyNamesAbove := len(h.header) == 1 && hasNames
	if len(h.header) > 0 && !onlyNamesAbove && o.SkipRows == nil {
		l.note("the data was taken to begin at row %d", h.data[0].line)
	}

	for _, key := range o.Columns {
		c, err := lookUpColumn(l.columns, "--columns", key)
		if err != nil {
			return nil, err
		}
		l.channels = append(l.channels, c)
	}
	notChannels, err := l.findAxis(o.TimeColumn)
	if err != nil {
		return nil, err
	}
	if !l.userChoseChannels {
		if err := l.findChannels(notChannels); err != nil {
			return nil, err
		}
	}
	if l.axis == nil {
		return l, nil
	}

	if err := l.findTimeUnit(); err != nil {
		return nil, fmt.Errorf("%w; %s", err, l.howToIgnoreTimes())
	}
	if coarse := l.axis.setLimits(h); coarse {
		l.note("the times in %s are rounded too coarsely to show every missing row", l.axis.column)
	}
	return l, nil
}

// findChannels takes every column of numbers as a channel, but for those in notChannels.
func (l *layout) findChannels(notChannels []*column) error {
	for _, c := range l.columns {
		isBlank := c.kind == kindEmpty && c.name == ""
		if isBlank || slices.Contains(notChannels, c) {
			continue
		}
		switch c.kind {
		case kindNumber:
			l.channels = append(l.channels, c)
		case kindBadNumber:
			i := slices.IndexFunc(l.head.data, func(r row) bool { return kindOf(r.cell(c.index)) == kindBadNumber })
			bad := l.head.data[i]
			return fmt.Errorf("row %d has %s in %s, neither a plain number nor a time like 2024-01-31 12:00:00.5; "+
				"mend the column, or choose others with --columns", bad.line, quote(bad.cell(c.index)), c)
		default:
			l.note("%s holds no numbers and was left out", c)
		}
	}
	if len(l.channels) == 0 {
		return errors.New("no column of numbers is left for a channel; check --time-column and --skip-rows")
	}
	return nil
}

func (l *layout) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

// howToIgnoreTimes returns the advice that ends an error about the time column.
func (l *layout) howToIgnoreTimes() string {
	var numbers []string
	for _, c := range l.channels[:min(len(l.channels), maxColumnsShown)] {
		numbers = append(numbers, strconv.Itoa(c.index+1))
	}
	if len(numbers) < len(l.channels) {
		numbers = append(numbers, "…")
	}
	return fmt.Sprintf("to read the rows as evenly spaced, give --time-column none --columns %s and --fs", strings.Join(numbers, ","))
}
