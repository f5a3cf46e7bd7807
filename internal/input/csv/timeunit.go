package csv

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// secondsIn returns the length of a unit of time, or 0 if word is none.
func secondsIn(word string) float64 {
	word = strings.ToLower(word)
	if len(word) > 3 {
		word = strings.TrimSuffix(word, "s") // a plural
	}
	switch word {
	case "s", "sec", "second", "sek", "sekunde", "sekunden", "秒":
		return 1
	case "ms", "msec", "milli", "millisec", "millisecond", "millisekunden":
		return 1e-3
	case "us", "µs", "μs", "usec", "µsec", "μsec", "micro", "microsec", "microsecond", "mikrosekunden":
		return 1e-6
	case "ns", "nsec", "nano", "nanosec", "nanosecond", "nanosekunden":
		return 1e-9
	case "ps", "psec", "picosecond":
		return 1e-12
	case "fs", "femtosecond":
		return 1e-15
	case "min", "minute", "minuten":
		return 60
	case "h", "hr", "hrs", "hour", "stunden":
		return 3600
	case "d", "day":
		return 86400
	}
	return 0
}

// errUnitNotUTF8 is in an error about a unit of time that another encoding would make readable.
var errUnitNotUTF8 = errors.New(encodingAdvice)

// setTimeUnit sets the unit of the axis. An unknown unit is an error only if the rate depends
// on it and the user wants the column, by naming it or by naming no columns at all.
func (l *layout) setTimeUnit(userChoseTimes bool) error {
	a := l.axis
	if a.isIndex {
		return nil
	}
	seconds, err := l.findTimeUnit(a.column)
	switch {
	case err == nil:
		a.unit = cmp.Or(seconds, 1)
		a.unitAssumed = seconds == 0
		if own, _ := a.column.timeUnit(); own == 0 && a.unit != 1 {
			l.note("the unit of %s, %q, was taken from row %d", a.column, l.headerUnit.unit, l.headerUnit.line)
		}
	case l.statedHz() > 0:
		l.note("the unit of %s is not known, so its times were only checked for gaps", a.column)
	case l.userChoseChannels && !userChoseTimes:
		l.note("the times give no rate: %v, or give the rate with --fs", err)
	default:
		return fmt.Errorf("%w, or give the rate with --fs", err)
	}
	return nil
}

// findTimeUnit returns the unit of a time column in seconds, or 0 if it states none and may well be in seconds.
// It fails if something suggests another unit: a wrong unit would give a wrong sample rate.
func (l *layout) findTimeUnit(c *column) (float64, error) {
	if c.kind == kindTimestamp {
		return 1, nil
	}
	seconds, ok := c.timeUnit()
	labels := strings.Join(c.labels, " ")
	switch {
	case !ok && isGarbled(labels):
		return 0, fmt.Errorf("the unit of time in %s cannot be read: %w", c, errUnitNotUTF8)
	case !ok:
		return 0, fmt.Errorf("the unit of time in %s is not known from %s; write s, ms, us, ns, min or h there", c, quote(labels))
	case seconds > 0:
		return seconds, nil
	case l.headerUnit.unit != "":
		return secondsIn(l.headerUnit.unit), nil
	}
	// A header that does not line up with the columns may still state the unit.
	for _, r := range lastRows(l.head.header, maxLabelRows) {
		if unit, found := findOtherTimeUnit(r); found {
			return 0, fmt.Errorf("row %d mentions %q, but not as the unit of %s; write the unit in that column's name", r.line, unit, c)
		}
	}
	// Seconds since 1970 lie between 1e9 and 1e10. Larger times are in a smaller unit.
	// Smaller whole numbers in a "timestamp" are a logger's ticks, which may have any length.
	t := l.trendOf(c)
	tooLarge := math.Abs(t.first) >= 1e10
	areTicks := t.whole && t.first < 1e9 && strings.Contains(strings.ToLower(c.name), "stamp")
	if tooLarge || areTicks {
		return 0, fmt.Errorf("%s states no unit, and its times do not look like seconds; write the unit in its name, as in \"time (ms)\"", c)
	}
	return 0, nil
}

// findOtherTimeUnit looks in a header row for a unit of time, other than seconds, that may be the time column's.
// Such a unit starts the row or closely follows a word for time. It does not follow a number, as it does in "10 ms".
func findOtherTimeUnit(r row) (unit string, found bool) {
	all := words(strings.ToValidUTF8(strings.Join(r.cells, " "), "\uFFFD"))
	for i, word := range all {
		seconds := secondsIn(word)
		isOtherUnit := (seconds > 0 && seconds != 1) || word == "\uFFFDs" // "µs" in Latin-1
		if !isOtherUnit {
			continue
		}
		if i == 0 {
			return word, true
		}
		followsTime := slices.ContainsFunc(all[max(0, i-3):i], func(w string) bool { return w == "t" || timeWord.MatchString(w) })
		if followsTime && kindOf(all[i-1]) != kindNumber {
			return word, true
		}
	}
	return "", false
}

// scaleFactor matches a factor in a label, as in "1e-3 s", "x10" or "5 ms".
var scaleFactor = regexp.MustCompile(`(?i)\d *[e^] *[-+]?\d|[x×*/] *\d|\d *[mµμunp]?s\b`)

// timeUnit returns the length in seconds of the unit of time in the column's labels, or 0 if they
// state none. ok is false if they have a scale factor, two units of time, or what may be an unknown unit.
func (c *column) timeUnit() (seconds float64, ok bool) {
	mayHaveUnknownUnit := false
	for _, label := range c.labels {
		all := words(label)
		// "m/s" is a ratio, but "Time/s" and "t/ms" are a name and its unit.
		isRatio := strings.Contains(label, "/") && len(all) > 1 && !isTimeName(all[0]) && !axisName.MatchString(all[0])
		if isRatio || scaleFactor.MatchString(label) {
			return 0, false
		}
		isUnitLabel := len(c.labels) > 1 && label != c.name
		for i, word := range all {
			switch unit := secondsIn(word); {
			case unit > 0 && seconds > 0 && unit != seconds:
				return 0, false
			case unit > 0:
				seconds = unit
			case word == "\uFFFDs": // "µs" in Latin-1
				return 0, false
			case word == "date": // a date that is a number may count days
				mayHaveUnknownUnit = true
			case timeWord.MatchString(word), fillerWord.MatchString(word):
				// These say nothing about the unit.
			case i > 0 || isUnitLabel: // the first word of a name is not a unit
				mayHaveUnknownUnit = true
			}
		}
	}
	return seconds, seconds > 0 || !mayHaveUnknownUnit
}
