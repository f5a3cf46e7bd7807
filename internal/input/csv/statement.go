package csv

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var (
	// quantity splits a value into its number and the word after it.
	quantity = regexp.MustCompile(`^([-+]?[.,]?\d(?:[.,' \x{a0}\x{202f}]?\d)*(?:[eE][-+]?\d+)?)\s*[(\[]?([^\s,;)\]"]*)`)
	// rateUnit splits a unit of rate into its prefix and the rest.
	rateUnit = regexp.MustCompile(`^([kKMGm]?)((?i:hz|hertz|sps|(?:s|sa|samples?|scans?)/(?:s|sec|second)|1/s))?$`)
	// inThousands matches "44,100" and "1 000 000".
	inThousands = regexp.MustCompile(`^[1-9]\d{0,2}([,' \x{a0}\x{202f}]\d{3})+(\.\d+)?$`)
	notOfNumber = regexp.MustCompile(`[^\d.]`)
)

// A statement is one setting that gives the sample rate or the step, as it is written.
type statement struct {
	line  int
	label string // "Sample Rate"
	unit  string // if it stands apart from the value, as in "Sample Rate (kHz)"
	value string // "8 kHz. More words."
}

// A settingStyle is what the rest of a table shows of how to read a statement.
type settingStyle struct {
	mark      byte // the decimal mark of the data, or 0
	separator rune
	timeUnit  unitSetting
}

// rate works out the rate that s states.
func (s statement) rate(style settingStyle) statedRate {
	parts := quantity.FindStringSubmatch(strings.ReplaceAll(s.value, " per ", "/"))
	if parts == nil {
		return statedRate{}
	}
	unit := strings.TrimSuffix(parts[2], ".")
	if strings.ContainsAny(unit, ":=") { // the next setting
		unit = ""
	}
	unit = cmp.Or(unit, strings.TrimSpace(s.unit))
	if unit == "" && needsUnit.MatchString(s.label) {
		return statedRate{}
	}
	written := strings.TrimSpace(s.label + " " + parts[1] + " " + unit)
	source := fmt.Sprintf("%s in row %d", quote(written), s.line)

	number := parseSetting(parts[1], style.mark)
	// Where decimal commas are usual, "44.100 Hz" may have thousands, unless the data has decimal points.
	expectsCommas := style.separator == ';' || strings.HasPrefix(strings.ToLower(s.label), "abtast")
	inHertz := labelOfRate.MatchString(s.label) && (unit == "" || hertzIn(unit) == 1)
	if style.mark == 0 && expectsCommas && inHertz && mayBeThousands.MatchString(parts[1]) {
		number = 0
	}
	var hz float64
	switch {
	case unit == "" && labelOfRate.MatchString(s.label):
		hz = number
	case unit == "" && style.timeUnit.unit != "":
		hz = 1 / (number * secondsIn(style.timeUnit.unit))
		source += fmt.Sprintf(", with the unit %q from row %d", style.timeUnit.unit, style.timeUnit.line)
	case unit == "":
		hz = 1 / number
		source += ", read as seconds"
	case secondsIn(unit) > 0:
		hz = 1 / (number * secondsIn(unit))
	case labelOfRate.MatchString(s.label):
		hz = number * hertzIn(unit)
	}
	switch {
	case isRate(hz):
		return statedRate{hz: hz, source: source}
	case isGarbled(unit):
		return statedRate{doubt: fmt.Sprintf("no rate was taken from %s: %s", source, encodingAdvice)}
	}
	return statedRate{doubt: fmt.Sprintf("no rate was taken from %s, whose number or unit is not clear; give --fs", source)}
}

// parseSetting returns the number in a setting, or 0 if it is not clear.
// Whether "44,100" has decimals or thousands depends on the decimal mark of the data.
func parseSetting(text string, mark byte) float64 {
	if mayBeThousands.MatchString(text) {
		hasComma := strings.Contains(text, ",")
		if (hasComma && mark == 0) || (!hasComma && mark == ',') {
			return 0
		}
	}
	hasDecimalComma := mark == ',' && strings.Count(text, ",") == 1
	if inThousands.MatchString(text) && !hasDecimalComma {
		text = notOfNumber.ReplaceAllString(text, "")
	}
	v, ok := parseNumber(text)
	if !ok {
		return 0
	}
	return v
}

// hertzIn returns the size of a unit of rate, such as "kHz", "MSa/s" or "k". It returns 0 for any other word.
func hertzIn(word string) float64 {
	parts := rateUnit.FindStringSubmatch(word)
	if parts == nil || word == "" {
		return 0
	}
	switch parts[1] {
	case "k", "K":
		return 1e3
	case "M":
		return 1e6
	case "G":
		return 1e9
	case "m":
		if parts[2] != "Hz" { // "mhz" and "msps" are often written for mega
			return 0
		}
		return 1e-3
	}
	return 1
}
