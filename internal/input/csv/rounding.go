package csv

import (
	"math"
	"regexp"
	"slices"
	"strconv"
)

var (
	// decimalsOfNumber and decimalsOfSeconds capture the digits after the decimal mark, and any exponent.
	decimalsOfNumber  = regexp.MustCompile(`(?:[.,](\d*))?(?:[eE]([-+]?\d+))?$`)
	decimalsOfSeconds = regexp.MustCompile(`:\d\d[.,](\d+)()`)
)

// isRounding reports whether rounding explains the two sizes of step in t, which differ by resolution.
// Steps of 1 and 2 ms may be 800 Hz in whole milliseconds, or 1 kHz with every fifth row missing.
func (l *layout) isRounding(a *axis, t trend, resolution float64) bool {
	shortStep := t.steps[0]
	switch {
	case a.isIndex:
		return false
	case shortStep < resolution/2: // a missing row cannot make a time repeat
		return true
	case ratesAgree(l.statedHz(), 1/(shortStep*a.unit)):
		return false
	case ratesAgree(l.headerRate.hz, 1/(t.mean*a.unit)):
		return true
	}
	return l.head.lastDigit(a.column) > resolution/2
}

// lastDigit returns the value of the last digit that most of a column's times have: 0.001 for "2.500".
func (h *head) lastDigit(c *column) float64 {
	pattern := decimalsOfNumber
	if c.kind == kindTimestamp {
		pattern = decimalsOfSeconds
	}
	powers := make([]int, len(h.data))
	for i, r := range h.data {
		parts := pattern.FindStringSubmatch(r.cell(c.index))
		if parts != nil {
			exponent, _ := strconv.Atoi(parts[2]) // 0 if there is none
			powers[i] = exponent - len(parts[1])
		}
	}
	slices.Sort(powers)
	return math.Pow10(powers[len(powers)/2])
}
