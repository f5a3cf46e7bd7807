package csv

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const noTime = "none"

type role int

const (
	asChannel role = iota
	asIndex
	asTime
	inDoubt
)

// findAxis chooses the time or index column, and returns all the columns that
// are thereby not channels.
func (p *plan) findAxis(key string) (taken []*column, err error) {
	if key == noTime {
		return nil, nil
	}
	var times, indexes []*column
	if key != "" {
		c, err := pick(p.columns, "--time-column", key)
		if err != nil {
			return nil, err
		}
		times = append(times, c)
	}
	values := slices.DeleteFunc(slices.Clone(p.columns), func(c *column) bool { return !c.kind.isValue() })
	for i, c := range values {
		if len(values) == 1 || slices.Contains(p.channels, c) || slices.Contains(times, c) || p.holdsDatesOfNext(c) {
			continue
		}
		leading := i == len(indexes) && i < len(values)-1 && len(times) == 0
		switch role := p.roleOf(c, leading); {
		case role == asIndex:
			indexes = append(indexes, c)
			p.note("%s counts the rows, so it is not a channel", c)
		case role == asTime && len(times) == 0:
			times = append(times, c)
		case role == asTime && !p.chosen && c.kind == number:
			return nil, fmt.Errorf("%s and %s both look like time; name one with --time-column and the channels with --columns", times[0], c)
		case role == inDoubt && !p.chosen:
			return nil, fmt.Errorf("%s rises like a time, but may be a channel; give --time-column %d or --time-column none, "+
				"or leave it out with --columns", c, c.index+1)
		}
	}
	taken = append(times, indexes...)
	if len(taken) == 0 {
		return nil, nil
	}
	p.axis = &axis{column: taken[0]}
	if len(times) > 0 {
		p.axis.unit = 1
	}
	if i := taken[0].index; i > 0 && p.holdsDatesOfNext(p.columns[i-1]) {
		p.axis.date = p.columns[i-1]
		taken = append(taken, p.axis.date)
	}
	return taken, nil
}

func (p *plan) holdsDatesOfNext(c *column) bool {
	r := p.data[len(p.data)/2]
	date, isDate := parseStamp(r.cell(c.index))
	clock, isClock := parseStamp(r.cell(c.index + 1))
	return isDate && isClock && !strings.Contains(r.cell(c.index), ":") && !isTimeOfDay(date) && isTimeOfDay(clock)
}

// roleOf goes by the column's name and its values. Only a leading column is
// judged by its values alone.
func (p *plan) roleOf(c *column, leading bool) role {
	if c.kind == stamp {
		return asTime
	}
	if !leading && len(c.labels) == 0 {
		return asChannel
	}
	t := trendOf(p.values(c.index))
	seconds, known := c.unit()
	rises := t.even() || t.climbs()
	switch {
	case c.namedTime() && (leading || rises), c.mentionsTime() && leading && rises:
		return asTime
	case seconds > 0 && rises && (leading || c.named(axisName)):
		return asTime
	case c.named(indexName) && t.whole && t.even() && (leading || t.counts()):
		return asIndex
	case c.named(axisName) && t.counts() && !strings.EqualFold(c.name, "t") && (leading || len(t.steps) >= 7):
		return asIndex
	case c.named(axisName) && rises && slices.ContainsFunc(p.columns[:c.index], func(d *column) bool { return d.name == c.name }):
		return asTime
	case c.named(axisName) && known && (leading && rises || t.even() && len(t.steps) >= 7):
		return asTime
	case !leading:
		return asChannel
	case c.name != "" && t.even() && len(t.steps) > 1:
		return inDoubt
	case c.name != "", !rises:
		return asChannel
	case t.counts() && len(t.steps) > 1 && c.index == 0:
		return asIndex
	case t.even() && !t.whole && len(t.steps) > 1:
		return asTime
	}
	return inDoubt
}

func (p *plan) setUnit() error {
	a, c := p.axis, p.axis.column
	if a.unit == 0 || c.kind == stamp {
		return nil
	}
	seconds, ok := c.unit()
	if !ok {
		return fmt.Errorf("the unit of time in %s is not known from %s; write s, ms, us, ns, min or h there",
			c, quote(strings.Join(c.labels, " ")))
	}
	if seconds > 0 {
		a.unit = seconds
		return nil
	}
	// A header that does not line up with the columns may still state the unit.
	for _, r := range p.header[max(0, len(p.header)-labelRows):] {
		all := words(strings.ToValidUTF8(strings.Join(r.cells, " "), "\uFFFD"))
		for i, w := range all {
			s := secondsIn(w)
			near := slices.ContainsFunc(all[max(0, i-3):i], func(w string) bool { return w == "t" || timeWord.MatchString(w) })
			if (s > 0 && s != 1 || w == "\uFFFDs") && (near || i == 0) && (i == 0 || kindOf(all[i-1]) != number) {
				return fmt.Errorf("row %d mentions %q, but not as the unit of %s; write the unit in that column's name", r.line, w, c)
			}
		}
	}
	// Loggers stamp rows with ticks of any length, and seconds since 1970 lie
	// between 1e9 and 1e10.
	t := trendOf(p.values(c.index))
	ticks := t.whole && t.first < 1e9 && strings.Contains(strings.ToLower(c.name), "stamp")
	if ticks || math.Abs(t.first) >= 1e10 {
		return fmt.Errorf("%s states no unit, and its times do not look like seconds; write the unit in its name, as in \"time (ms)\"", c)
	}
	p.note("%s was taken as time in seconds", c)
	return nil
}
