package csv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxSettingRows is how many rows of data, or of those that the user skips, are searched for a rate.
	maxSettingRows = 200
	// maxSettingLine is the length in bytes of the longest text that may be a setting.
	maxSettingLine = 4096
)

var (
	// clearLabel matches the words that can only mean the sample rate or the step, wherever they stand.
	clearLabel = regexp.MustCompile(`(?i)(?:^|[^\pL])(` +
		`(?:sampl(?:e|ing)|scan)[ _-]?(?:rate|freq(?:uency)?|interval|period|time[ _-]?step)|samples per second|abtast(?:rate|frequenz|intervall)|` +
		`(?:time|x|horizontal)[ _-]?(?:step|increment)|time[ _-]?interval|delta[ _-]?[xt])`)
	// shortLabel matches those that mean it only on their own: "Increment" does, but not "Y Increment". "FS" is full scale.
	shortLabel = regexp.MustCompile(`(?:^|[#%;,(/*])\s*(fs|Fs|(?i:srate|rate|dt|increment|[xt]incr?|interval))`)
	// needsUnit matches the labels that may mean something else, unless a unit comes with them.
	needsUnit = regexp.MustCompile(`(?i)^(rate|interval)$`)
	// labelOfRate matches the labels of a rate. The others are of a step.
	labelOfRate = regexp.MustCompile(`(?i)rate|freq|per second|^fs$`)

	// afterLabel splits what follows a label into a unit, as in " (Hz)" or "_hz", and the rest.
	afterLabel = regexp.MustCompile(`^(?:\s*[(\[]([^)\]]*)[)\]]|(?:\s+in\s+|\s*[_/]\s*|\s+)([^\s\d:=,;."]+))??(?:\s+(?:is|of)\s)?[\s:=,;"]*([-+]?[.,]?\d.*)?$`)
)

// A statedRate is what a table's settings say of the sample rate.
type statedRate struct {
	hz     float64 // 0 if they give none
	source string  // where they give it, for a note
	doubt  string  // a note on why what they say was not taken
}

// findStatedRate searches the settings above the data and beside it. It gives a rate only if all that they say agrees.
func (h *head) findStatedRate(timeUnit unitSetting) statedRate {
	rows := slices.Concat(h.skipped, h.header[h.skippedLabels:])
	headerRows := len(rows)
	rows = append(rows, h.data[:min(len(h.data), maxSettingRows)]...)
	style := settingStyle{mark: h.decimalMark(), separator: h.separator, timeUnit: timeUnit}

	var found statedRate
	for i, r := range rows {
		var below row
		if i+1 < headerRows {
			below = rows[i+1]
		}
		for _, s := range h.statementsIn(r, below) {
			next := s.rate(style)
			switch {
			case next.hz > 0 && found.hz > 0 && !ratesAgree(next.hz, found.hz):
				return statedRate{doubt: fmt.Sprintf("%s and %s give different rates, so neither was taken; give --fs", found.source, next.source)}
			case next.hz > 0 && found.hz == 0, found == statedRate{}:
				found = next
			}
		}
	}
	return found
}

// decimalMark returns the mark in the first of the data's numbers that has one, or 0.
func (h *head) decimalMark() byte {
	for _, r := range h.data[:min(len(h.data), maxSettingRows)] {
		for _, cell := range r.cells {
			i := strings.IndexAny(cell, ".,")
			if i >= 0 && kindOf(cell) == kindNumber {
				return cell[i]
			}
		}
	}
	return 0
}

// statementsIn finds the labels of a rate or a step in a row. A label's value follows it
// in its cell, or stands in the next cell, or in the cell below.
func (h *head) statementsIn(r, below row) []statement {
	cells := r.cells
	if h.separator == ' ' {
		cells = []string{strings.Join(cells, " ")}
		below = row{}
	}
	var all []statement
	for i, cell := range cells {
		s, ok := findLabel(cell)
		if !ok {
			continue
		}
		s.line = r.line
		beside := row{cells: cells[i+1:]}
		switch {
		case s.value != "":
			// The separator may have cut a number such as "44,1 kHz" in two.
			if h.separator == ',' && kindOf(s.value) == kindNumber && startsLikeNumber.MatchString(beside.cell(0)) {
				s.value += "," + beside.cell(0)
			}
			all = append(all, s.withUnitFrom(beside.cell(0)))
		case startsLikeNumber.MatchString(beside.cell(0)):
			all = append(all, s.withValues(beside, r.line < h.data[0].line)...)
		case startsLikeNumber.MatchString(below.cell(i)):
			s.value = below.cell(i)
			s.line = below.line
			all = append(all, s)
		}
	}
	return all
}

// findLabel looks in a cell for the label of a rate or a step, and for a unit and a value after it.
func findLabel(cell string) (statement, bool) {
	if len(cell) > maxSettingLine || !isText(cell) {
		return statement{}, false
	}
	for _, pattern := range []*regexp.Regexp{clearLabel, shortLabel} {
		for _, at := range pattern.FindAllStringSubmatchIndex(cell, -1) {
			parts := afterLabel.FindStringSubmatch(cell[at[3]:])
			if parts != nil {
				return statement{label: cell[at[2]:at[3]], unit: parts[1] + parts[2], value: parts[3]}, true
			}
		}
	}
	return statement{}, false
}

// withValues returns a statement for the value beside a label. Above the data, each channel may have its own.
func (s statement) withValues(beside row, aboveData bool) []statement {
	s.value = beside.cell(0)
	all := []statement{s.withUnitFrom(beside.cell(1))}
	for _, cell := range beside.cells[1:] {
		if !aboveData || isText(cell) {
			break
		}
		if cell != "" {
			s.value = cell
			all = append(all, s)
		}
	}
	return all
}

// withUnitFrom takes the cell after the value as its unit, if it is one.
func (s statement) withUnitFrom(cell string) statement {
	isUnit := hertzIn(cell) > 0 || secondsIn(cell) > 0 || (isGarbled(cell) && len(cell) <= len("µsec"))
	if s.unit == "" && isUnit {
		s.unit = cell
	}
	return s
}
