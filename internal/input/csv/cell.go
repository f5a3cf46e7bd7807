package csv

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A kind is what a cell holds, or what most cells of a column hold.
type kind byte

const (
	kindEmpty kind = iota
	kindText
	kindBadNumber // meant as a number, but not readable as one: "N/A", "1.5 V", "1,234.5"
	kindNumber
	kindTimestamp // a date, a time of day or both
	kindSparse    // only of a column: it has some numbers, but too few for a channel
	kindCount
)

var (
	startsLikeNumber = regexp.MustCompile(`^[\s"'(<>~$€£+−–-]*[.,]?\p{Nd}`)
	// missingValue matches what instruments and spreadsheets write in place of a number.
	missingValue = regexp.MustCompile(`(?i)^(#?n/?a|null|none|nil|err(or)?|overload|over|ovl?d?|[-–—?*]+|#[\pL/0]+[!?]|#{2,})$`)
	// dateOrClock matches the start of a date or a time of day, in any form.
	dateOrClock = regexp.MustCompile(`^\d+(:\d\d|[-/. ]\w+[-/. ]\d)`)
	// ruleLine matches a line that is drawn under the data.
	ruleLine = regexp.MustCompile(`^[-*]{4,}$`)
)

func kindOf(cell string) kind {
	if cell == "" {
		return kindEmpty
	}
	if _, ok := parseNumber(cell); ok {
		return kindNumber
	}
	if _, ok := parseTimestamp(cell); ok {
		return kindTimestamp
	}
	if missingValue.MatchString(cell) {
		return kindBadNumber
	}
	// With three spaces or more, it is a sentence that starts with a number.
	if startsLikeNumber.MatchString(cell) && strings.Count(cell, " ") < 3 {
		return kindBadNumber
	}
	return kindText
}

func isText(cell string) bool { return kindOf(cell) == kindText }

// isValue reports whether k is a number or a timestamp, which this package calls a value.
func (k kind) isValue() bool { return k == kindNumber || k == kindTimestamp }

// parseNumber is strconv.ParseFloat, but also takes a decimal comma and Unicode's
// minus sign, and refuses Go's underscores.
func parseNumber(cell string) (float64, bool) {
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		cell = "-" + rest
	}
	if i := strings.IndexByte(cell, ','); i >= 0 {
		if i == len(cell)-1 {
			return 0, false
		}
		cell = cell[:i] + "." + cell[i+1:]
	}
	v, err := strconv.ParseFloat(cell, 64)
	return v, err == nil && strings.IndexByte(cell, '_') < 0
}

// quote formats a cell for a message.
func quote(cell string) string {
	if cell == "" {
		return "nothing"
	}
	return fmt.Sprintf("%.40q", cell)
}
