package csv

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A plan says what to do with each column.
type plan struct {
	*head
	columns  []*column
	channels []*column
	chosen   bool  // the user named the channels
	axis     *axis // nil without a time or index column
	numbers  numbers
	notes    []string
}

func newPlan(h *head, o Options) (*plan, error) {
	p := &plan{head: h, columns: h.findColumns(), chosen: len(o.Columns) > 0}
	if n := len(h.header); n > 0 && o.SkipRows == nil && (n > 1 || !slices.ContainsFunc(p.columns, func(c *column) bool { return c.name != "" })) {
		p.note("the data was taken to begin at row %d", h.data[0].line)
	}
	for _, key := range o.Columns {
		c, err := pick(p.columns, "--columns", key)
		if err != nil {
			return nil, err
		}
		p.channels = append(p.channels, c)
	}
	taken, err := p.findAxis(o.TimeColumn)
	if err != nil {
		return nil, err
	}
	if !p.chosen {
		if err := p.findChannels(taken); err != nil {
			return nil, err
		}
	}
	if p.axis != nil {
		if err := p.setUnit(); err != nil {
			return nil, fmt.Errorf("%w; %s", err, p.withoutTime())
		}
		if p.axis.calibrate(h) {
			p.note("the times in %s are rounded too coarsely to show every missing row", p.axis.column)
		}
	}
	return p, nil
}

func (p *plan) findChannels(taken []*column) error {
	for _, c := range p.columns {
		switch {
		case slices.Contains(taken, c), c.kind == empty && c.name == "":
		case c.kind == number:
			p.channels = append(p.channels, c)
		case c.kind == damaged:
			r := p.data[slices.IndexFunc(p.data, func(r row) bool { return kindOf(r.cell(c.index)) == damaged })]
			return fmt.Errorf("row %d has %s in %s, neither a plain number nor a time like 2024-01-31 12:00:00.5; "+
				"mend the column, or choose others with --columns", r.line, quote(r.cell(c.index)), c)
		default:
			p.note("%s holds no numbers and was left out", c)
		}
	}
	if len(p.channels) == 0 {
		return errors.New("no column of numbers is left for a channel; check --time-column and --skip-rows")
	}
	return nil
}

func (p *plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *plan) withoutTime() string {
	var list []string
	for _, c := range p.channels[:min(len(p.channels), 8)] {
		list = append(list, strconv.Itoa(c.index+1))
	}
	if len(list) < len(p.channels) {
		list = append(list, "…")
	}
	return fmt.Sprintf("to read the rows as evenly spaced, give --time-column none --columns %s and --fs", strings.Join(list, ","))
}
