package csv

import (
	"fmt"
	"math"
)

// These limits are multiples of the usual step. They accept a step that rounding
// has changed by up to a half, and refuse one that a missing row has doubled.
const (
	minStepRatio  = 0.6
	maxStepRatio  = 1.6
	maxDriftRatio = 0.75
)

// An axis reads a time or index column row by row, and checks that it is evenly spaced.
type axis struct {
	column     *column
	dateColumn *column // the dates that go with a column of times of day, or nil
	unit       float64 // in seconds; 0 for an index

	// The limits, in the column's unit.
	usualStep        float64
	minStep, maxStep float64
	maxDrift         float64 // how far a time may be from a straight line through the first

	// What has been read so far.
	timestamps         timestampReader
	rows               int
	first, last        float64
	lastCell           string
	minSlope, maxSlope float64 // of the lines that pass within maxDrift of every time
}

func (a *axis) isIndex() bool { return a.unit == 0 }

// setLimits works out the limits from the steps in the head. It reports whether
// the times are rounded too coarsely to show every gap.
func (a *axis) setLimits(h *head) (coarse bool) {
	t := trendOf(a.valuesIn(h))
	a.usualStep = t.median
	a.maxSlope = math.Inf(1)
	if resolution := t.coarseResolution(); resolution > 0 && !a.isIndex() {
		// Accept both sizes of step that the rounding gives.
		a.minStep = t.steps[0] - resolution/2
		a.maxStep = t.steps[0] + 1.5*resolution
		a.maxDrift = 1.01 * resolution
		return true
	}
	a.minStep = max(0, minStepRatio*t.median)
	a.maxStep = maxStepRatio * t.median
	a.maxDrift = maxDriftRatio * t.median
	return false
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

// add reads and checks the time of the next row.
func (a *axis) add(r row, numbers *numberReader) (err error) {
	var t float64
	if a.column.kind == kindTimestamp {
		t, err = a.timestamps.read(r, a.column, a.dateColumn)
	} else {
		t, err = numbers.read(r, a.column)
	}
	if err != nil {
		return err
	}
	if a.rows == 0 {
		a.first = t
	} else if err := a.checkSpacing(r, t); err != nil {
		return err
	}
	a.last = t
	a.lastCell = r.cell(a.column.index)
	a.rows++
	return nil
}

func (a *axis) checkSpacing(r row, t float64) error {
	cell := r.cell(a.column.index)
	step := t - a.last
	withinLimits := step > a.minStep && step < a.maxStep
	if !withinLimits {
		return fmt.Errorf("%s is not evenly spaced: row %d goes from %s to %s, where the usual step is %.6g",
			a.column, r.line, quote(a.lastCell), quote(cell), a.usualStep)
	}
	// A small change of rate keeps each step within its limits, but soon no straight line fits all the times.
	a.minSlope = max(a.minSlope, (t-a.first-a.maxDrift)/float64(a.rows))
	a.maxSlope = min(a.maxSlope, (t-a.first+a.maxDrift)/float64(a.rows))
	if a.minSlope > a.maxSlope {
		return fmt.Errorf("%s is not evenly spaced: by row %d, at %s, its step has changed", a.column, r.line, quote(cell))
	}
	return nil
}

// rate returns the sample rate in Hz, or 0 if the column gives none, as an index does not.
func (a *axis) rate() float64 {
	rate := float64(a.rows-1) / ((a.last - a.first) * a.unit)
	if !isFinite(rate) {
		return 0
	}
	return rate
}
