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
	// joinedUnit matches a word for time that runs into its unit, as in "timems".
	joinedUnit = regexp.MustCompile(`(?i)\b(time|timestamp|zeit)([mµμun]s|[mµμun]?secs?)\b`)

	// timeWord matches a word for time, in lower case.
	timeWord = regexp.MustCompile(`^(time|times|timestamp|datetime|date|elapsed|epoch|zeit|temps|tiempo|tempo|tijd|tid|czas|время|时间|時間|時刻|시간)\d*$`)
	// fillerWord matches a word that may stand beside "time" and is not a unit.
	fillerWord = regexp.MustCompile(`^(t|x|in|of|the|value|axis|stamp|rel|relative|abs|absolute|sample|total|unix|utc|since|start|\d+)$`)
	// indexName matches the name of a column that numbers the rows.
	indexName = regexp.MustCompile(`(?i)^(#|i|k|n|no\.?|nr\.?|id|idx|index|row|seq|sequence|point|(sample|scan)s?([ _]?(#|no\.?|number|index))?|unnamed: 0)$`)
	// axisName matches a name for the horizontal axis of a plot.
	axisName = regexp.MustCompile(`(?i)^(t|x|x[ _-]?(value|axis))$`)
	// channelUnit matches the common units that are not of time.
	channelUnit = regexp.MustCompile(`(?i)^([mkµμu]?(v|a|w|g|n|pa|hz|m)|(volt|amp|ampere|watt|count)s?|db\w*|°.|deg\w*|%|-|m/s.*|unit)$`)
)

// words splits a label into words in lower case. A byte that was not UTF-8 stays
// in its word, so that "µs" in Latin-1 is not read as "s".
func words(label string) []string {
	spaced := camelCase.ReplaceAllString(label, "$1 $2")
	spaced = joinedUnit.ReplaceAllString(spaced, "$1 $2")
	return strings.FieldsFunc(strings.ToLower(spaced), func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != unicode.ReplacementChar
	})
}

// withoutBrackets turns "Time (ms)" into "Time".
func withoutBrackets(label string) string {
	return strings.TrimSpace(brackets.ReplaceAllString(label, ""))
}

// isBracketed reports whether the whole label is in brackets, as "(ms)" is.
func isBracketed(label string) bool { return label != "" && withoutBrackets(label) == "" }

func isUnit(label string) bool {
	return isBracketed(label) || secondsIn(label) > 0 || channelUnit.MatchString(label)
}

// isTimeName is true of "Time (ms)" and "seconds", but not of "Rise time".
func isTimeName(label string) bool {
	namesTime := false
	for _, word := range words(withoutBrackets(label)) {
		isTimeUnit := secondsIn(word) > 0
		switch {
		case timeWord.MatchString(word):
			namesTime = true
		case isTimeUnit && len(word) > 3: // a short one, such as "d" or "min", may mean something else
			namesTime = true
		case !isTimeUnit && !fillerWord.MatchString(word):
			return false
		}
	}
	return namesTime
}

func (c *column) hasTimeName() bool { return slices.ContainsFunc(c.labels, isTimeName) }

// hasLabel reports whether one of the column's labels matches the pattern, leaving aside any part in brackets.
func (c *column) hasLabel(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(c.labels, func(label string) bool { return pattern.MatchString(withoutBrackets(label)) })
}

// mentionsTime is true of "Rise time" too.
func (c *column) mentionsTime() bool {
	return slices.ContainsFunc(words(strings.Join(c.labels, " ")), timeWord.MatchString)
}
