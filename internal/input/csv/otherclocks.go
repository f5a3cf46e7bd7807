package csv

import (
	"fmt"
	"math"
	"slices"
)

// An otherClock is a further column of times, which is compared with the axis row by row.
type otherClock struct {
	column    *column
	scale     float64 // turns its times into the axis's unit
	tolerance float64 // in the axis's unit

	// Only for a column of timestamps.
	dateColumn *column
	timestamps timestampReader

	offset      float64 // from the axis, in the first row
	differsFrom int     // the first line where it does not agree, or 0
}

// chooseTimeColumn returns the best of several columns of times.
func (l *layout) chooseTimeColumn(times []*column) *column {
	// Where the chosen channels have a time column of their own, as in "t,a,t,b", take that.
	for _, c := range slices.Backward(times[1:]) {
		standsBefore := func(channel *column) bool { return channel.index < c.index }
		if l.userChoseChannels && l.startsGroup(c, times) && !slices.ContainsFunc(l.channels, standsBefore) {
			return c
		}
	}
	for _, c := range times {
		_, err := l.findTimeUnit(c)
		alone := axis{column: c}
		repeats := trendOf(alone.valuesIn(l.head)).repeats()
		if err == nil && !repeats && !l.startsGroup(c, times) {
			return c
		}
	}
	return times[0]
}

// startsGroup reports whether c stands between columns of samples, and so may hold the times of those after it.
func (l *layout) startsGroup(c *column, times []*column) bool {
	holdsSamples := func(other *column) bool { return other.kind == kindNumber && !slices.Contains(times, other) }
	if c.index <= times[0].index {
		return false
	}
	between := l.columns[times[0].index:c.index]
	return slices.ContainsFunc(between, holdsSamples) && slices.ContainsFunc(l.columns[c.index:], holdsSamples)
}

// addOtherClocks starts to compare the other columns of times with the axis.
func (l *layout) addOtherClocks(times []*column) {
	step := trendOf(l.axis.valuesIn(l.head)).mean
	axisUnit, _ := l.findTimeUnit(l.axis.column)
	for _, c := range times {
		if c == l.axis.column || (c.kind == kindTimestamp && !l.stampsOwnChannels(c, times)) {
			continue
		}
		other := &otherClock{column: c, dateColumn: l.dateColumnOf(c), scale: 1, tolerance: maxOffsetRatio * step}
		unit, _ := l.findTimeUnit(c)
		switch {
		case unit > 0 && axisUnit > 0:
			other.scale = unit / axisUnit
		case !l.startsGroup(c, times):
			other.scale = nearestPowerOfTen(step / l.trendOf(c).mean)
		}
		l.otherClocks = append(l.otherClocks, other)
	}
}

// stampsOwnChannels reports whether c, a column of timestamps, is a second one like the axis, with channels of its own.
// Other timestamps tell the date, or when a row was logged, and need not agree with the axis.
func (l *layout) stampsOwnChannels(c *column, times []*column) bool {
	alone := axis{column: c, dateColumn: l.dateColumnOf(c)}
	isLikeAxis := c.name == l.axis.column.name || trendOf(alone.valuesIn(l.head)).isSteady()
	return l.axis.column.kind == kindTimestamp && isLikeAxis && l.startsGroup(c, times)
}

func (o *otherClock) read(r row) (float64, bool) {
	if o.column.kind != kindTimestamp {
		return parseNumber(r.cell(o.column.index))
	}
	t, err := o.timestamps.read(r, o.column, o.dateColumn)
	return t, err == nil
}

func (o *otherClock) compare(r row, now tick) {
	if o.differsFrom > 0 {
		return
	}
	t, ok := o.read(r)
	offset := t*o.scale - now.time
	if now.index == 0 {
		o.offset = offset
	}
	agrees := ok && math.Abs(offset-o.offset) <= o.tolerance
	if !agrees {
		o.differsFrom = r.line
	}
}

// finishOtherClocks notes the other columns of times. It refuses a table whose channels have different times.
func (l *layout) finishOtherClocks() error {
	var agreeing []*column
	for _, other := range l.otherClocks {
		c := other.column
		if other.differsFrom == 0 {
			agreeing = append(agreeing, c)
			continue
		}
		found := fmt.Sprintf("the times in %s differ from those in %s by row %d", c, l.axis.column, other.differsFrom)
		next := slices.IndexFunc(l.channels, func(channel *column) bool { return channel.index > c.index })
		hasEarlier := slices.ContainsFunc(l.channels, func(channel *column) bool { return channel.index < c.index })
		// A column that the user left out matters only if it is named like the axis, as in "t,a,t,b".
		matters := !l.userChoseChannels || c.name == l.axis.column.name
		if next >= 0 && hasEarlier && matters {
			return fmt.Errorf("%s; read each time column with its own channels, as in --time-column %d --columns %d; "+
				"if it is a channel, name it in --columns", found, c.index+1, l.channels[next].index+1)
		}
		l.note("%s, and were left out; to use them, give --time-column %d", found, c.index+1)
	}
	if len(agreeing) > 0 {
		l.note("the times in column %s agree with those in %s, and were left out", columnNumbers(agreeing), l.axis.column)
	}
	return nil
}
