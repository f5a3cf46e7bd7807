package csv

import (
	"math"
	"slices"
)

// A trend is how a column moves over the head of the table.
type trend struct {
	steps  []float64 // sorted
	median float64
	whole  bool // every value is a whole number
	first  float64
}

// values leaves out bad cells, which the pass over all rows will report.
func (h *head) values(index int) []float64 {
	var values []float64
	for _, r := range h.data {
		if v, ok := parseNumber(r.cell(index)); ok && !math.IsNaN(v) && !math.IsInf(v, 0) {
			values = append(values, v)
		}
	}
	return values
}

func trendOf(values []float64) trend {
	t := trend{whole: !slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) })}
	for i := 1; i < len(values); i++ {
		t.steps = append(t.steps, values[i]-values[i-1])
	}
	if slices.Sort(t.steps); len(t.steps) > 0 {
		t.first, t.median = values[0], t.steps[(len(t.steps)-1)/2]
	}
	return t
}

func (t trend) within(low, high float64) int {
	from, _ := slices.BinarySearch(t.steps, low)
	to, _ := slices.BinarySearch(t.steps, high)
	return to - from
}

// even allows a few odd steps, so that a time column with gaps is refused
// rather than taken for a channel.
func (t trend) even() bool {
	regular := t.within(shortStep*t.median, longStep*t.median)
	rises := t.within(0, math.Inf(1))
	return t.median > 0 && 3*regular >= 2*len(t.steps) && len(t.steps)-rises <= (len(t.steps)+12)/20 || t.quantum() > 0
}

func (t trend) counts() bool { return t.whole && t.median == 1 && t.even() && t.quantum() == 0 }

// climbs is true of a column that never falls, over more rows than chance
// would explain.
func (t trend) climbs() bool {
	return len(t.steps) > 0 && t.steps[0] >= 0 && t.within(math.SmallestNonzeroFloat64, math.Inf(1)) >= 7
}

// quantum is the last printed digit of times that are rounded so coarsely that
// their steps look like gaps or repeats, as 800 Hz does in whole milliseconds.
// It is 0 for all others.
func (t trend) quantum() float64 {
	n := len(t.steps)
	if n == 0 || t.steps[0] < 0 || t.steps[n-1] < longStep*t.steps[0] || t.steps[n-1] == 0 {
		return 0
	}
	low, high := t.steps[0], t.steps[n-1]
	q := math.Pow(10, math.Round(math.Log10(high-low)))
	lows, highs := t.within(low, low+q/100), t.within(high-q/100, math.Inf(1))
	if math.Abs(high-low-q) > q/100 || lows+highs != n || min(lows, highs) < max(8, n/50) {
		return 0
	}
	return q
}
