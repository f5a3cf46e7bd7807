package csv

import (
	"errors"
	"io"
	"math"
	"slices"
)

// confirmLateTimes looks among steadily rising columns that stand after a channel for one of times. It returns that
// column alone, or none. A channel may rise steadily too, so it notes what it decided.
func (l *layout) confirmLateTimes(columns []*column) ([]*column, error) {
	i := slices.IndexFunc(columns, l.mayBeLateTime)
	c := columns[max(0, i)]
	risesToEnd, err := l.risesToEnd(c)
	switch {
	case err != nil || !risesToEnd:
		return nil, err
	case i < 0:
		l.note("%s rises evenly, but was not taken for the times; if it holds them, give --time-column %d", c, c.index+1)
		return nil, nil
	}
	l.note("%s rises evenly, so it was taken for the times; if it is a channel, give --time-column none", c)
	return []*column{c}, nil
}

// mayBeLateTime is true of a column that is labelled with a second or a part of one, or that has fractions and no label.
func (l *layout) mayBeLateTime(c *column) bool {
	if len(c.labels) == 0 {
		return !l.trendOf(c).whole
	}
	seconds, _ := c.timeUnit()
	return seconds > 0 && seconds <= 1
}

// risesToEnd reads the whole table, because a slow signal may rise steadily all through the head.
// If the user has left the column out, it must have no gap either, so that it cannot cause a refusal.
func (l *layout) risesToEnd(c *column) (bool, error) {
	rows, err := l.openRows()
	if err != nil {
		return false, err
	}
	var even *evenSpacing
	if l.userChoseChannels {
		even = newFineSpacing(l.trendOf(c).median)
	}
	last := tick{time: math.Inf(-1), index: -1}
	for {
		r, err := rows.next()
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
		if r.line < l.head.data[0].line || l.isRemark(r) {
			continue
		}
		t, ok := parseNumber(r.cell(c.index))
		now := tick{time: t, index: last.index + 1}
		if !ok || now.time <= last.time {
			return false, nil
		}
		if even != nil && now.index > 0 && even.step(last, now) != nil {
			return false, nil
		}
		last = now
	}
}

// repeatsTimes reports whether c is the time column of a later channel in a table with no names, as in "t,a,t,b".
func (l *layout) repeatsTimes(c *column, times []*column) bool {
	first := l.trendOf(times[0])
	t := l.trendOf(c)
	return len(c.labels) == 0 && t.first == first.first && t.median == first.median && l.startsGroup(c, append(slices.Clone(times), c))
}
