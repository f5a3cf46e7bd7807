package csv

import (
	"fmt"
	"slices"
	"strings"
)

// noTimeColumn is the value of --time-column that turns the search off.
const noTimeColumn = "none"

// A role is what a column of values seems to be for.
type role int

const (
	roleChannel role = iota
	roleIndex        // it numbers the rows
	roleTime
	roleLateTime // only its values say that it is a time, and it stands after a channel
	roleUnclear  // it may be a time or a channel, so the user has to say
)

// findAxis sets l.axis to the time column or, failing that, to an index column. key is
// the value of --time-column. It returns the columns that hold times, dates or indexes.
func (l *layout) findAxis(key string) (notChannels []*column, err error) {
	if key == noTimeColumn {
		return nil, nil
	}
	var timeColumn *column
	if key != "" {
		timeColumn, err = lookUpColumn(l.columns, "--time-column", key)
		if err != nil {
			return nil, err
		}
	}
	times, indexes, err := l.findTimesAndIndexes(timeColumn)
	if err != nil {
		return nil, err
	}

	switch {
	case len(times) > 0:
		if timeColumn == nil {
			timeColumn = l.chooseTimeColumn(times)
		}
		l.axis = &axis{column: timeColumn}
	case len(indexes) > 0:
		l.axis = &axis{column: indexes[0], isIndex: true}
	default:
		return nil, nil
	}
	notChannels = append(indexes, l.axis.column)
	l.axis.dateColumn = l.dateColumnOf(l.axis.column)
	if l.axis.dateColumn != nil {
		notChannels = append(notChannels, l.axis.dateColumn)
	}
	userChoseAll := key != "" && l.userChoseChannels
	if !userChoseAll {
		l.addOtherClocks(times)
		l.counters = indexes
	}
	for _, other := range l.otherClocks {
		notChannels = append(notChannels, other.column)
	}
	return notChannels, nil
}

// findTimesAndIndexes returns the columns of times and those that number the rows.
// chosen is the time column that the user named, or nil. It comes first.
func (l *layout) findTimesAndIndexes(chosen *column) (times, indexes []*column, err error) {
	if chosen != nil {
		times = append(times, chosen)
	}
	var lateTimes []*column
	var unclear *column
	candidates := slices.DeleteFunc(slices.Clone(l.columns), func(c *column) bool { return !c.kind.isValue() })
	for i, c := range candidates {
		// A table's only column of values has to be the signal.
		if len(candidates) == 1 || slices.Contains(l.channels, c) || c == chosen || l.holdsDatesForNext(c) {
			continue
		}
		// A time column usually stands here: after nothing but indexes, and before some channel.
		leading := len(times) == 0 && i == len(indexes) && i < len(candidates)-1
		switch l.roleOf(c, leading) {
		case roleIndex:
			indexes = append(indexes, c)
		case roleTime:
			times = append(times, c)
		case roleLateTime:
			if len(times) > 0 && l.repeatsTimes(c, times) {
				times = append(times, c)
			} else {
				lateTimes = append(lateTimes, c)
			}
		case roleUnclear:
			unclear = c
		}
	}

	hasOtherColumn := len(candidates) > len(indexes)+len(lateTimes)
	switch {
	case len(times) > 0:
		if unclear != nil {
			lateTimes = slices.Insert(lateTimes, 0, unclear)
		}
		// pandas gives its index no name, and keeps the old numbers when rows are filtered out.
		if len(lateTimes) > 0 && l.isUnnamedIndex(lateTimes[0], times[0]) {
			indexes = append(indexes, lateTimes[0])
			lateTimes = lateTimes[1:]
		}
		if len(lateTimes) > 0 && chosen == nil {
			l.noteBesideTimes(lateTimes[0], times)
		}
	case unclear != nil && !l.userChoseChannels:
		return nil, nil, fmt.Errorf("%s rises like a time, but may be a channel; give --time-column %d if it is a time, "+
			"with --fs if its unit is not seconds and its name does not say so; if not, give --time-column none, "+
			"or leave it out with --columns", unclear, unclear.index+1)
	case len(lateTimes) > 0 && hasOtherColumn:
		times, err = l.confirmLateTimes(lateTimes)
	}
	for _, c := range indexes {
		l.note("%s counts the rows, so it is not a channel", c)
	}
	return times, indexes, err
}

// isUnnamedIndex reports whether c, which rises, numbers the rows of a table whose time column has a name.
func (l *layout) isUnnamedIndex(c, timeColumn *column) bool {
	return c.index == 0 && c.name == "" && timeColumn.name != "" && l.trendOf(c).whole
}

// dateColumnOf returns the column of dates that goes with a column of times of day, or nil.
func (l *layout) dateColumnOf(c *column) *column {
	if c.index > 0 && l.holdsDatesForNext(l.columns[c.index-1]) {
		return l.columns[c.index-1]
	}
	return nil
}

// holdsDatesForNext reports whether c holds dates, and the next column the times of day that go with them.
func (l *layout) holdsDatesForNext(c *column) bool {
	r := l.head.data[len(l.head.data)/2]
	date, ok := parseTimestamp(r.cell(c.index))
	if !ok || isTimeOfDay(date) || strings.Contains(r.cell(c.index), ":") {
		return false
	}
	clock, ok := parseTimestamp(r.cell(c.index + 1))
	return ok && isTimeOfDay(clock)
}

// roleOf guesses a column's role from its labels and its values. leading says that the
// column stands where a time column usually does. Only then can its values alone decide.
func (l *layout) roleOf(c *column, leading bool) role {
	if c.kind == kindTimestamp {
		return roleTime
	}
	t := l.trendOf(c)
	if r, ok := l.roleByLabels(c, t, leading); ok {
		return r
	}
	if !leading && len(t.steps) >= minSteps && t.risesEvenly() {
		return roleLateTime
	}
	if !leading {
		return roleChannel
	}
	return roleByValues(c, t)
}

// roleByLabels finds a time or an index column by its labels, where its position or its values agree with them.
func (l *layout) roleByLabels(c *column, t trend, leading bool) (role, bool) {
	seconds, unitOK := c.timeUnit()
	rises := t.rises()
	manySteps := len(t.steps) >= minSteps
	namedLikeAxis := c.hasLabel(axisName) // "t" or "x", either of which may also be a channel
	switch {
	case c.hasTimeName() && (leading || rises):
		return roleTime, true
	case c.mentionsTime() && rises && (leading || t.isSteady()):
		return roleTime, true
	case seconds > 0 && rises && (leading || namedLikeAxis):
		return roleTime, true
	case c.hasLabel(indexName) && t.whole && t.risesEvenly() && (leading || t.median == 1):
		return roleIndex, true
	case !namedLikeAxis:
		return roleChannel, false
	case t.countsRows() && !strings.EqualFold(c.name, "t") && (leading || manySteps):
		return roleIndex, true
	case rises && l.repeatsEarlierName(c): // as in "t,a,t,b", where each channel has its own times
		return roleTime, true
	case unitOK && leading && rises, unitOK && manySteps && t.risesEvenly():
		return roleTime, true
	}
	return roleChannel, false
}

func (l *layout) repeatsEarlierName(c *column) bool {
	return slices.ContainsFunc(l.columns[:c.index], func(earlier *column) bool { return earlier.name == c.name })
}

// roleByValues guesses the role of a leading column whose labels, if it has any, do not say.
func roleByValues(c *column, t trend) role {
	severalSteps := len(t.steps) > 1
	if c.name != "" {
		if severalSteps && t.risesEvenly() {
			return roleUnclear
		}
		return roleChannel
	}
	switch {
	case !t.rises():
		return roleChannel
	case severalSteps && t.countsRows() && c.index == 0:
		return roleIndex
	case severalSteps && t.risesEvenly() && !t.whole:
		return roleTime
	}
	return roleUnclear
}
