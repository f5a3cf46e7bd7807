package csv

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	brackets  = regexp.MustCompile(`[(\[{（【]([^)\]}）】]*)[)\]}）】]`)
	camelCase = regexp.MustCompile(`(\p{Ll}{2})(\p{Lu})`)
	timeWord  = regexp.MustCompile(`^(time|times|timestamp|datetime|date|elapsed|epoch|zeit|temps|tiempo|tempo|tijd|tid|czas|время|时间|時間|時刻|시간)$`)
	indexName = regexp.MustCompile(`(?i)^(#|i|k|n|no\.?|nr\.?|id|idx|index|row|seq|sequence|point|(sample|scan)s?([ _]?(#|no\.?|number|index))?|unnamed: 0)$`)
	axisName  = regexp.MustCompile(`(?i)^(t|x|x[ _-]?(value|axis))$`)
	otherUnit = regexp.MustCompile(`(?i)^([mkµμu]?(v|a|w|g|n|pa|hz|m)|(volt|amp|ampere|watt|count)s?|db\w*|°.|deg\w*|%|-|m/s.*|unit)$`)
	// These words may stand beside "time" without being a unit.
	plainWord = regexp.MustCompile(`^(t|x|in|of|the|value|axis|stamp|rel|relative|abs|absolute|sample|total|unix|utc|since|start|\d+)$`)
	scaled    = regexp.MustCompile(`(?i)\d *[e^] *[-+]?\d|[x×*/] *\d|\d *[mµμunp]?s\b`)
)

// secondsIn gives the length of a unit of time, or 0.
func secondsIn(word string) float64 {
	word = strings.ToLower(word)
	if len(word) > 3 {
		word = strings.TrimSuffix(word, "s")
	}
	switch word {
	case "s", "sec", "second", "sek", "sekunden", "秒":
		return 1
	case "ms", "msec", "milli", "millisec", "millisecond":
		return 1e-3
	case "us", "µs", "μs", "usec", "µsec", "μsec", "micro", "microsec", "microsecond":
		return 1e-6
	case "ns", "nsec", "nano", "nanosec", "nanosecond":
		return 1e-9
	case "ps", "psec", "picosecond":
		return 1e-12
	case "fs", "femtosecond":
		return 1e-15
	case "min", "minute":
		return 60
	case "h", "hr", "hrs", "hour":
		return 3600
	case "d", "day":
		return 86400
	}
	return 0
}

// words keeps an undecodable byte within its word, lest a Latin-1 "µs" be read
// as "s".
func words(label string) []string {
	return strings.FieldsFunc(strings.ToLower(camelCase.ReplaceAllString(label, "$1 $2")), func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != unicode.ReplacementChar
	})
}

func withoutBrackets(label string) string {
	return strings.TrimSpace(brackets.ReplaceAllString(label, ""))
}

func isBracketed(label string) bool { return label != "" && withoutBrackets(label) == "" }

func isUnit(label string) bool {
	return isBracketed(label) || secondsIn(label) > 0 || otherUnit.MatchString(label)
}

// isTimeName is true of "Time (ms)" and "seconds", but not of "Rise time".
func isTimeName(label string) bool {
	named := false
	for _, w := range words(withoutBrackets(label)) {
		switch {
		case timeWord.MatchString(w), secondsIn(w) > 0 && len(w) > 3:
			named = true
		case secondsIn(w) == 0 && !plainWord.MatchString(w):
			return false
		}
	}
	return named
}

func (c *column) namedTime() bool { return slices.ContainsFunc(c.labels, isTimeName) }

func (c *column) named(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(c.labels, func(l string) bool { return pattern.MatchString(withoutBrackets(l)) })
}

func (c *column) mentionsTime() bool {
	return slices.ContainsFunc(words(strings.Join(c.labels, " ")), timeWord.MatchString)
}

// unit gives the column's unit of time in seconds, or 0 if it states none. It
// is not ok if the labels hold what may be some other unit.
func (c *column) unit() (seconds float64, ok bool) {
	unknown := false
	for _, label := range c.labels {
		all := words(label)
		if scaled.MatchString(label) || strings.Contains(label, "/") && len(all) > 1 && !isTimeName(all[0]) && !axisName.MatchString(all[0]) {
			return 0, false
		}
		for i, w := range all {
			switch s := secondsIn(w); {
			case s > 0 && seconds > 0 && s != seconds:
				return 0, false
			case s > 0:
				seconds = s
			case w == "date":
				unknown = true
			case timeWord.MatchString(w), plainWord.MatchString(w):
			case i > 0, len(c.labels) > 1 && label != c.name:
				unknown = true
			}
		}
	}
	return seconds, seconds > 0 || !unknown
}
