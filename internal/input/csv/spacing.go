package csv

import (
	"fmt"
	"math"
	"strings"
)

// These limits are multiples of the usual step. They accept a step that rounding
// has changed by up to a half, and refuse one that a missing row has doubled.
const (
	minStepRatio   = 0.6
	maxStepRatio   = 1.6
	maxOffsetRatio = 0.75
)

// A clock drifts only a little if each stretch of stretchRows rows is even, and their steps differ by at most maxDrift.
const (
	stretchRows = 256
	maxDrift    = 0.005
)

// An evenSpacing checks times of which each row has its own.
type evenSpacing struct {
	// The limits, in the column's unit.
	usualStep        float64
	minStep, maxStep float64
	maxOffset        float64 // how far a time may be from a straight line
	resolution       float64 // the last digit of times that are rounded too coarsely to show every gap; else 0

	meanStep   float64    // in the head
	precision  *precision // nil unless the times are numbers
	lostDigits bool       // some step was accepted only because the times had lost decimals

	mayWrap bool // the column is a counter, which may start again
	advice  struct{ gap, uneven string }

	whole     slopeRange // of one line through all the times
	stretches slopeRange // of the lines through each stretch
}

// A slopeRange holds the slopes of the straight lines that start at the origin and pass near every later time.
// Once no line does, low is above high.
type slopeRange struct {
	origin    tick
	low, high float64
}

func (s *slopeRange) add(t tick, maxOffset float64) {
	rise := t.time - s.origin.time
	rows := float64(t.index - s.origin.index)
	s.low = max(s.low, (rise-maxOffset)/rows)
	s.high = min(s.high, (rise+maxOffset)/rows)
}

// newFineSpacing returns the check for times that have enough digits to show every gap.
func newFineSpacing(usualStep float64) *evenSpacing {
	return &evenSpacing{
		usualStep: usualStep,
		minStep:   max(0, minStepRatio*usualStep),
		maxStep:   maxStepRatio * usualStep,
		maxOffset: maxOffsetRatio * usualStep,
	}
}

// newEvenSpacing works out the limits from the steps in the head.
func (l *layout) newEvenSpacing(a *axis, t trend) *evenSpacing {
	s := newFineSpacing(t.median)
	resolution := t.coarseResolution()
	switch {
	case resolution > 0 && l.isRounding(a, t, resolution):
		// Accept both sizes of step that the rounding gives.
		s.resolution = resolution
		s.minStep = t.steps[0] - resolution/2
		s.maxStep = t.steps[0] + 1.5*resolution
		s.maxOffset = 1.01 * resolution
	case resolution > 0 && t.steps[0] > 0:
		s = newFineSpacing(t.steps[0]) // the longer steps are gaps, however many they are
	}
	s.mayWrap = a.isIndex
	s.meanStep = t.mean
	if a.column.kind == kindNumber && !a.isIndex {
		s.precision = &precision{}
	}
	s.advice.gap = l.gapAdvice()
	s.advice.uneven = l.unevenAdvice(a, t)
	if t.repeats() || t.countSteps(math.Inf(-1), s.minStep) > 1 {
		s.advice.gap = s.advice.uneven // with short steps about, a long one is no sign of a gap
	}
	return s
}

// unevenAdvice returns what to do about steps that vary.
func (l *layout) unevenAdvice(a *axis, t trend) string {
	const resample = "resample the table at even steps, as numpy.interp does"
	// A computer's clock tells when samples arrived, which may be uneven though they were taken evenly.
	c := a.column
	mayBeArrivals := c.kind == kindTimestamp || t.first >= 1e9 || strings.Contains(strings.ToLower(c.name), "stamp")
	switch {
	case a.isIndex:
		return l.gapAdvice()
	case t.repeats() && l.statedHz() == 0:
		return "if the rows are evenly spaced samples that share timestamps, give their rate with --fs; if not, " + resample
	case mayBeArrivals || l.statedHz() > 0:
		return resample + "; or " + l.howToIgnoreTimes()
	}
	return resample + ", or have the program that wrote it use a fixed step"
}

func (s *evenSpacing) step(from, to tick) error {
	if s.mayWrap && wraps(from.time, to.time) {
		s.startAt(to)
		return nil
	}
	if from.index == 0 {
		s.startAt(from)
	}

	step := to.time - from.time
	withinLimits := step > s.minStep && step < s.maxStep
	var coarseDigit float64
	if s.precision != nil {
		coarseDigit = s.precision.coarseDigit(to.cell)
	}
	// Rounding changes a step by less than the last digit. A change of a whole digit is a gap.
	if !withinLimits && math.Abs(step-s.meanStep) < coarseDigit-s.meanStep/100 && step >= 0 {
		withinLimits = true
		s.lostDigits = true
	}
	if !withinLimits {
		advice := s.advice.uneven
		if step >= s.maxStep {
			advice = s.advice.gap
		}
		return fmt.Errorf("row %d goes from %s to %s, where the usual step is %.6g; %s",
			to.line, quote(from.cell), quote(to.cell), s.usualStep, advice)
	}

	// A small change of rate keeps each step within its limits, but soon no straight line fits all the times.
	s.whole.add(to, s.maxOffset+coarseDigit/2)
	s.stretches.add(to, s.maxOffset+coarseDigit/2)
	if to.index%stretchRows == 0 {
		s.stretches.origin = to
	}
	// In coarse times, what looks like drift may be missing rows.
	driftsLittle := !s.isCoarse() && s.stretches.low <= s.stretches.high*(1+maxDrift)
	if s.drifts() && !driftsLittle {
		return fmt.Errorf("by row %d, at %s, its step has changed; %s", to.line, quote(to.cell), s.advice.uneven)
	}
	return nil
}

func (s *evenSpacing) startAt(origin tick) {
	s.whole = slopeRange{origin: origin, high: math.Inf(1)}
	s.stretches = s.whole
}

func (s *evenSpacing) isCoarse() bool { return s.resolution > 0 || s.lostDigits }

func (s *evenSpacing) drifts() bool { return s.whole.low > s.whole.high }

func (s *evenSpacing) finish(_, _ tick) (string, error) {
	switch {
	case s.isCoarse():
		return "are rounded too coarsely to show every missing row; if rows are missing, the rate is too low", nil
	case s.drifts():
		return "drift a little; their mean rate is used, which may widen a narrow peak by up to 1 %", nil
	}
	return "", nil
}

// wraps reports whether a counter of 8 bits or more has overflowed to 0.
func wraps(from, to float64) bool {
	if to != 0 || from < 255 {
		return false
	}
	fraction, _ := math.Frexp(from + 1)
	return fraction == 0.5
}
