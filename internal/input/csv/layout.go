package csv

import (
	"fmt"
	"slices"
)

// A layout says what each column of a table is for.
type layout struct {
	head       *head
	headerRows headerRows
	openRows   func() (*rowReader, error) // starts a pass over the table

	columns           []*column // all of them
	channels          []*column
	userChoseChannels bool

	axis        *axis // nil without a time or index column
	otherClocks []*otherClock
	counters    []*column // the columns that number the rows
	witnesses   []witness
	headerRate  statedRate
	headerUnit  unitSetting
	userRate    float64

	numbers        numberReader
	notes          []string
	notedStray     bool
	lastHeaderLine int // the latest line within the data that repeats the header, or 0
}

func newLayout(h *head, o Options, openRows func() (*rowReader, error)) (*layout, error) {
	headerRows := h.findHeaderRows()
	if data := slices.DeleteFunc(slices.Clone(h.data), headerRows.has); len(data) > 1 {
		h.data = data
	}
	l := &layout{
		head:              h,
		headerRows:        headerRows,
		openRows:          openRows,
		columns:           h.findColumns(),
		userChoseChannels: len(o.Columns) > 0,
		userRate:          o.Rate,
	}

	if o.SkipRows == nil && !l.hasNames() {
		l.checkNumberNames()
	}
	// One row of names is the usual thing, and needs no note.
	onlyNamesAbove := len(h.header) == 1 && l.hasNames()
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
	l.headerUnit = h.findUnitSetting()
	l.headerRate = h.findStatedRate(l.headerUnit)
	notChannels, err := l.findAxis(o.TimeColumn)
	if err != nil {
		return nil, err
	}
	if !l.userChoseChannels {
		if err := l.findChannels(notChannels, o.TimeColumn == ""); err != nil {
			return nil, err
		}
	}
	if l.axis == nil {
		return l, nil
	}
	if err := l.setTimeUnit(o.TimeColumn != ""); err != nil {
		return nil, err
	}
	l.axis.spacing = l.chooseSpacing()
	l.addWitnesses()
	return l, nil
}

func (l *layout) hasNames() bool {
	return slices.ContainsFunc(l.columns, func(c *column) bool { return c.name != "" })
}

func (l *layout) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}
