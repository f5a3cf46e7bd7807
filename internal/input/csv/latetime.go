package csv

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// mayNameTime matches names such as "ts" and "uptime". They mean a time only if the values look like one too.
var mayNameTime = regexp.MustCompile(`(?i)^ts$|time$`)

// confirmLateTimes looks among evenly rising columns that stand after a channel for one of times. It returns that
// column alone, or none. A channel may rise evenly too, so it notes what it decided.
func (l *layout) confirmLateTimes(columns []*column) ([]*column, error) {
	likely := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !l.mayBeLateTime(c) })
	if len(likely) == 0 {
		l.noteNotTimes(columns[0])
		return nil, nil
	}
	steadiest := slices.IndexFunc(likely, func(c *column) bool { return l.trendOf(c).isSteady() })
	c := likely[max(0, steadiest)]
	risesToEnd, err := l.risesToEnd(c)
	if err != nil {
		return nil, err
	}
	if !risesToEnd {
		l.noteNotTimes(c)
		return nil, nil
	}
	l.note("%s rises evenly, so it was taken for the times; if it is a channel, give --time-column none", c)
	return []*column{c}, nil
}

func (l *layout) noteNotTimes(c *column) {
	l.note("%s begins by rising evenly, but was not taken for the times; if it holds them, give --time-column %d", c, c.index+1)
}

// noteBesideTimes notes a column that rises evenly, in a table whose times are in another.
func (l *layout) noteBesideTimes(c *column, times []*column) {
	switch {
	case l.startsGroup(c, append(slices.Clone(times), c)) && !l.trendOf(c).countsRows():
		l.noteNotTimes(c)
	case !l.userChoseChannels:
		l.note("%s rises evenly, but was read as a channel; if it is a clock or a counter, leave it out with --columns", c)
	}
}

// mayBeLateTime is true of a column that is labelled with a second or a part of one.
// It is also true of one with fractions, unless its name suggests something else.
func (l *layout) mayBeLateTime(c *column) bool {
	if seconds, _ := c.timeUnit(); seconds > 0 {
		return seconds <= 1
	}
	return (len(c.labels) == 0 || c.hasLabel(mayNameTime)) && !l.trendOf(c).whole
}

// risesToEnd reads the whole table, because a slow signal may rise evenly all through the head.
// A steady column may have gaps and a few repeats, for which the table is then refused.
// One that is not steady, or that the user has left out, must not cause a refusal, so it must be evenly spaced.
func (l *layout) risesToEnd(c *column) (bool, error) {
	rows, err := l.openRows()
	if err != nil {
		return false, err
	}
	t := l.trendOf(c)
	mustBeEven := l.userChoseChannels || !t.isSteady()
	seconds, _ := c.timeUnit()
	even := l.newEvenSpacing(&axis{column: c, unit: cmp.Or(seconds, 1)}, t)

	last := tick{index: -1}
	repeats := 0
	for {
		r, err := rows.next()
		if errors.Is(err, io.EOF) {
			return mustBeEven || repeats <= 1+last.index/100, nil
		}
		if err != nil {
			return false, err
		}
		if r.line < l.head.data[0].line || l.isRemark(r) {
			continue
		}
		now := tick{cell: r.cell(c.index), index: last.index + 1}
		var ok bool
		now.time, ok = parseNumber(now.cell)
		switch {
		case !ok:
			return false, nil
		case now.index == 0:
		case now.time < last.time, mustBeEven && even.step(last, now) != nil:
			return false, nil
		case now.time == last.time:
			repeats++
		}
		last = now
	}
}

// repeatsTimes reports whether c is the time column of a later channel, as in "t1,a,t2,b" or such a table with no names.
// It must share its start or its step with the first time column.
func (l *layout) repeatsTimes(c *column, times []*column) bool {
	const digits = "0123456789"
	namedAlike := strings.TrimRight(c.name, digits) == strings.TrimRight(times[0].name, digits)
	first := l.trendOf(times[0])
	t := l.trendOf(c)
	sameStep := ratesAgree(t.mean, first.mean)
	sameStart := t.first == first.first && !t.countsRows()
	return namedAlike && (sameStep || sameStart) && l.startsGroup(c, append(slices.Clone(times), c))
}
