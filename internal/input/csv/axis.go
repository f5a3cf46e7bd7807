package csv

import (
	"fmt"
	"math"
	"time"
)

// Rounding moves a step by up to a half, and a missing row doubles it. These
// are multiples of the median step.
const (
	shortStep = 0.6
	longStep  = 1.6
	maxDrift  = 0.75
)

// An axis follows a time or index column, and checks that it is evenly spaced.
type axis struct {
	column *column
	date   *column // the dates that go with a column of times of day, or nil
	unit   float64 // in seconds; 0 for an index

	step, shortest, longest, drift float64

	stamps             stampReader
	rows               int
	first, last        float64
	lastCell           string
	minSlope, maxSlope float64 // of the lines that pass near every time so far
}

// calibrate takes the usual step from the head, and reports whether the times
// are too coarse to show every gap.
func (a *axis) calibrate(h *head) (coarse bool) {
	values := h.values(a.column.index)
	if a.column.kind == stamp {
		var stamps stampReader
		values = nil
		for _, r := range h.data {
			if v, err := stamps.read(r, a.column, a.date); err == nil {
				values = append(values, v)
			}
		}
	}
	t := trendOf(values)
	a.step, a.maxSlope = t.median, math.Inf(1)
	if q := t.quantum(); q > 0 && a.unit > 0 {
		a.shortest, a.longest, a.drift = t.steps[0]-q/2, t.steps[0]+1.5*q, 1.01*q
		return true
	}
	a.shortest, a.longest, a.drift = max(0, shortStep*t.median), longStep*t.median, maxDrift*t.median
	return false
}

func (a *axis) add(r row, n *numbers) (err error) {
	var t float64
	if a.column.kind == stamp {
		t, err = a.stamps.read(r, a.column, a.date)
	} else {
		t, err = n.read(r, a.column)
	}
	if err != nil {
		return err
	}
	cell := r.cell(a.column.index)
	if a.rows == 0 {
		a.first = t
	} else {
		if step := t - a.last; !(step > a.shortest && step < a.longest) {
			return fmt.Errorf("%s is not evenly spaced: row %d goes from %s to %s, where the usual step is %.6g",
				a.column, r.line, quote(a.lastCell), quote(cell), a.step)
		}
		a.minSlope = max(a.minSlope, (t-a.first-a.drift)/float64(a.rows))
		a.maxSlope = min(a.maxSlope, (t-a.first+a.drift)/float64(a.rows))
		if a.minSlope > a.maxSlope {
			return fmt.Errorf("%s is not evenly spaced: by row %d, at %s, its step has changed", a.column, r.line, quote(cell))
		}
	}
	a.last, a.lastCell = t, cell
	a.rows++
	return nil
}

func (a *axis) rate() float64 {
	rate := float64(a.rows-1) / ((a.last - a.first) * a.unit)
	if math.IsNaN(rate) || math.IsInf(rate, 0) {
		return 0
	}
	return rate
}

// A stampReader counts seconds from the first stamp, as a float64 counted from
// 1970 would lose the nanoseconds.
type stampReader struct {
	started            bool
	first, last        time.Time
	days               time.Duration
	layout, dateLayout int
}

func (s *stampReader) read(r row, c, date *column) (float64, error) {
	t, ok := parseStampFrom(r.cell(c.index), &s.layout)
	if ok && date != nil {
		var day time.Time
		day, ok = parseStampFrom(r.cell(date.index), &s.dateLayout)
		t, c = day.Add(t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))), date
	}
	if !ok {
		return 0, fmt.Errorf("row %d has %s in %s, not a date or a time", r.line, quote(r.cell(c.index)), c)
	}
	if !s.started {
		s.started, s.first, s.last = true, t, t
	}
	if isTimeOfDay(t) && s.last.Sub(t) > 12*time.Hour {
		s.days += 24 * time.Hour
	}
	s.last = t
	return float64(t.Unix()-s.first.Unix()) + s.days.Seconds() + float64(t.Nanosecond()-s.first.Nanosecond())/1e9, nil
}
