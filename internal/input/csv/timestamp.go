package csv

import (
	"fmt"
	"time"
)

// Two forms are left out on purpose, because each has two readings: 01/02/2024,
// and 12:30, which may be hours and minutes or minutes and seconds.
// The time package accepts a fraction after the seconds of any layout.
var timestampLayouts = [...]string{
	"2006-1-2T15:04:05Z07:00", "2006-1-2T15:04:05", "2006-1-2 15:04:05", "15:04:05",
	"2006-1-2 15:04:05Z07:00", "2006-1-2T15:04:05Z0700", "2006-1-2 15:04:05Z0700", "2006-1-2 15:04:05Z07",
	"2006-1-2 15:04:05 Z07:00", "2006-1-2 15:04:05 Z0700", "2006-1-2 15:04:05 UTC",
	"2006-1-2T15:04Z07:00", "2006-1-2T15:04", "2006-1-2 15:04", "2006-1-2",
	"2006/1/2 15:04:05", "2006/1/2 15:04", "2006/1/2",
	"2.1.2006 15:04:05", "2.1.2006 15:04", "2.1.2006",
	"3:04:05 PM",
}

func parseTimestamp(cell string) (time.Time, bool) {
	var p timestampParser
	return p.parse(cell)
}

// A timestampParser is quick on a column, because it first tries the layout that fitted last time.
type timestampParser struct{ layout int }

func (p *timestampParser) parse(cell string) (time.Time, bool) {
	if cell == "" || cell[0] < '0' || cell[0] > '9' {
		return time.Time{}, false
	}
	for range timestampLayouts {
		if t, err := time.Parse(timestampLayouts[p.layout], cell); err == nil {
			return t, true
		}
		p.layout = (p.layout + 1) % len(timestampLayouts)
	}
	return time.Time{}, false
}

// isTimeOfDay reports whether t was parsed from a cell with no date.
func isTimeOfDay(t time.Time) bool { return t.Year() == 0 }

// A timestampReader turns a column's timestamps into seconds since the first one.
// Seconds since 1970 would lose the nanoseconds in a float64.
type timestampReader struct {
	times, dates timestampParser

	started         bool
	first, previous time.Time
	midnights       time.Duration // 24 hours for each midnight that times with no date have passed
}

// read returns a row's time. dateColumn is nil unless the dates have a column of their own.
func (s *timestampReader) read(r row, timeColumn, dateColumn *column) (float64, error) {
	t, ok := s.times.parse(r.cell(timeColumn.index))
	if !ok {
		return 0, notTimestamp(r, timeColumn)
	}
	if dateColumn != nil {
		day, ok := s.dates.parse(r.cell(dateColumn.index))
		if !ok {
			return 0, notTimestamp(r, dateColumn)
		}
		sinceMidnight := t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))
		t = day.Add(sinceMidnight)
	}
	if !s.started {
		s.started = true
		s.first = t
		s.previous = t
	}
	if isTimeOfDay(t) && s.previous.Sub(t) > 12*time.Hour {
		s.midnights += 24 * time.Hour
	}
	s.previous = t
	seconds := float64(t.Unix()-s.first.Unix()) + s.midnights.Seconds()
	return seconds + float64(t.Nanosecond()-s.first.Nanosecond())/1e9, nil
}

func notTimestamp(r row, c *column) error {
	return fmt.Errorf("row %d has %s in %s, not a date or a time", r.line, quote(r.cell(c.index)), c)
}
