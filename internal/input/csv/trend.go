package csv

import (
	"math"
	"slices"
)

// minSteps is how many steps must show a pattern before chance is ruled out.
const minSteps = 7

// A trend describes the steps from each value of a column to the next, in the head of the table.
type trend struct {
	steps  []float64 // sorted
	median float64   // of the steps
	mean   float64   // of the steps
	first  float64   // the column's first value
	whole  bool      // every value is a whole number
}

// values returns the numbers in one column. It leaves out bad cells, which the pass over all rows will report.
func (h *head) values(index int) []float64 {
	var values []float64
	for _, r := range h.data {
		if v, ok := parseNumber(r.cell(index)); ok && isFinite(v) {
			values = append(values, v)
		}
	}
	return values
}

func (l *layout) trendOf(c *column) trend { return trendOf(l.head.values(c.index)) }

func trendOf(values []float64) trend {
	hasFraction := func(v float64) bool { return v != math.Trunc(v) }
	t := trend{whole: !slices.ContainsFunc(values, hasFraction)}
	if len(values) < 2 {
		return t
	}
	for i := 1; i < len(values); i++ {
		t.steps = append(t.steps, values[i]-values[i-1])
	}
	slices.Sort(t.steps)
	t.first = values[0]
	t.mean = (values[len(values)-1] - values[0]) / float64(len(t.steps))
	t.median = t.steps[(len(t.steps)-1)/2]
	return t
}

// countSteps returns how many steps are at least low and less than high.
func (t trend) countSteps(low, high float64) int {
	from, _ := slices.BinarySearch(t.steps, low)
	to, _ := slices.BinarySearch(t.steps, high)
	return to - from
}

// rises reports whether the column rises as a time might, evenly or not.
func (t trend) rises() bool {
	neverFalls := len(t.steps) > 0 && t.steps[0] >= 0
	risingSteps := t.countSteps(math.SmallestNonzeroFloat64, math.Inf(1))
	return t.risesEvenly() || (neverFalls && risingSteps >= minSteps)
}

func (t trend) risesInEveryRow() bool { return len(t.steps) > 0 && t.steps[0] > 0 }

// risesEvenly allows some odd steps. That way a time column with gaps is still
// recognised, and then refused, and is not taken for a channel.
func (t trend) risesEvenly() bool {
	if t.coarseResolution() > 0 {
		return true
	}
	n := len(t.steps)
	regular := t.countSteps(minStepRatio*t.median, maxStepRatio*t.median)
	falling := n - t.countSteps(0, math.Inf(1))
	// Two thirds of the steps must be regular, and about one in twenty may fall.
	return t.median > 0 && 3*regular >= 2*n && falling <= (n+12)/20
}

// isSteady is stricter than risesEvenly: most of the steps are the same but for rounding, and hardly any is 0 or less.
func (t trend) isSteady() bool {
	if len(t.steps) < minSteps || !t.risesEvenly() {
		return false
	}
	same := t.countSteps(0.9*t.median, 1.1*t.median)
	notRising := t.countSteps(math.Inf(-1), math.SmallestNonzeroFloat64)
	return notRising <= len(t.steps)/100 && 2*same >= len(t.steps)
}

// repeats reports whether the column rises, but many rows share a value with the row before.
func (t trend) repeats() bool {
	repeated := t.countSteps(0, math.SmallestNonzeroFloat64)
	return t.mean > 0 && repeated >= max(2, len(t.steps)/10)
}

// countsRows reports whether the column goes up by one in each row.
func (t trend) countsRows() bool {
	return t.whole && t.median == 1 && t.risesEvenly() && t.coarseResolution() == 0
}

// coarseResolution recognises times that may be rounded so coarsely that their steps look like gaps
// or repeats. For example, 800 Hz in whole milliseconds has steps of 1 and of 2 ms. It returns
// the difference between the steps, here 1 ms. For any other column it returns 0.
func (t trend) coarseResolution() float64 {
	n := len(t.steps)
	if n == 0 {
		return 0
	}
	shortest, longest := t.steps[0], t.steps[n-1]
	if shortest < 0 || longest == 0 || longest < maxStepRatio*shortest {
		return 0
	}
	// Rounding gives only two sizes of step. They differ by a power of ten, and neither is a rare accident.
	resolution := nearestPowerOfTen(longest - shortest)
	tolerance := resolution / 100
	short := t.countSteps(shortest, shortest+tolerance)
	long := t.countSteps(longest-tolerance, math.Inf(1))
	isStaircase := shortest == 0 && long < n/50 // as a slowly rising channel is
	if math.Abs(longest-shortest-resolution) > tolerance || short+long != n || min(short, long) < 8 || isStaircase {
		return 0
	}
	return resolution
}

func nearestPowerOfTen(v float64) float64 { return math.Pow(10, math.Round(math.Log10(v))) }
