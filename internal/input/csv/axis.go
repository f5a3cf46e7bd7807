package csv

import (
	"errors"
	"fmt"
)

// errUneven is in every error about the spacing of the times.
var errUneven = errors.New("is not evenly spaced")

// An axis reads a time or index column row by row.
type axis struct {
	column      *column
	dateColumn  *column // the dates that go with a column of times of day, or nil
	isIndex     bool
	unit        float64 // in seconds; 0 for an index, or if it is not known
	unitAssumed bool    // nothing states the unit, so it was taken to be a second

	spacing spacing

	// What has been read so far.
	timestamps  timestampReader
	rows        int
	first, last tick
}

// A tick is the time of one row.
type tick struct {
	time  float64 // in the column's unit
	cell  string  // as it is written
	line  int
	index int // among the rows of data, from 0
}

// A spacing checks that times are those of evenly spaced samples. Its errors say what it found, and what to do.
type spacing interface {
	step(from, to tick) error
	// finish is called after the last row. It returns a note for the user, or "".
	finish(first, last tick) (note string, err error)
}

// chooseSpacing decides from the head how the times are to be checked.
func (l *layout) chooseSpacing() spacing {
	t := trendOf(l.axis.valuesIn(l.head))
	even := l.newEvenSpacing(l.axis, t)
	if even.resolution == 0 && t.repeats() && !l.axis.isIndex && l.statedHz() > 0 {
		return l.newPacketSpacing(t)
	}
	return even
}

// valuesIn returns the column's times in the head, without its bad cells.
func (a *axis) valuesIn(h *head) []float64 {
	if a.column.kind != kindTimestamp {
		return h.values(a.column.index)
	}
	var timestamps timestampReader
	var values []float64
	for _, r := range h.data {
		if v, err := timestamps.read(r, a.column, a.dateColumn); err == nil {
			values = append(values, v)
		}
	}
	return values
}

// addTimes reads and checks the times of the next row.
func (l *layout) addTimes(r row) error {
	a := l.axis
	now := tick{cell: r.cell(a.column.index), line: r.line, index: a.rows}
	var err error
	if a.column.kind == kindTimestamp {
		now.time, err = a.timestamps.read(r, a.column, a.dateColumn)
	} else {
		now.time, err = l.numbers.read(r, a.column)
	}
	if err != nil {
		return fmt.Errorf("%w; mend the cell, or %s", err, l.howToIgnoreTimes())
	}
	if a.rows == 0 {
		a.first = now
	} else if err := a.spacing.step(a.last, now); err != nil {
		return fmt.Errorf("%s %w: %w", a.column, errUneven, err)
	}
	for _, w := range l.witnesses {
		if err := w.check(r); err != nil {
			return fmt.Errorf("%s %w: %w; %s", a.column, errUneven, err, l.gapAdvice())
		}
	}
	a.last = now
	a.rows++
	for _, other := range l.otherClocks {
		other.compare(r, now)
	}
	return nil
}

// finishTimes makes the checks that need every row.
func (l *layout) finishTimes() error {
	a := l.axis
	if a == nil {
		return nil
	}
	note, err := a.spacing.finish(a.first, a.last)
	if err != nil {
		return fmt.Errorf("%s %w: %w", a.column, errUneven, err)
	}
	if note != "" {
		l.note("the times in %s %s", a.column, note)
	}
	return l.finishOtherClocks()
}

// rate returns the mean sample rate in Hz, or 0 if the column gives none, as an index does not.
func (a *axis) rate() float64 {
	rate := float64(a.rows-1) / ((a.last.time - a.first.time) * a.unit)
	if !isRate(rate) {
		return 0
	}
	return rate
}

// howToIgnoreTimes returns the last resort for a refused time column, with what it costs.
func (l *layout) howToIgnoreTimes() string {
	return fmt.Sprintf("give --time-column none --columns %s and --fs to ignore the times, "+
		"which shifts and smears every frequency unless the samples were evenly spaced and none is missing", columnNumbers(l.channels))
}

// gapAdvice returns what to do about missing rows.
func (l *layout) gapAdvice() string {
	return "keep only a stretch with no gap, or resample the table at even steps; or " + l.howToIgnoreTimes()
}
