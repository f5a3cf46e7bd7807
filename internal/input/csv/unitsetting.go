package csv

import (
	"regexp"
	"slices"
	"strings"
)

// unitOfAxis captures the unit in settings such as "Horizontal Units,ms" and "X_Unit_Label: s", with their cells joined by tabs.
var unitOfAxis = regexp.MustCompile(`(?i)(?:^|[\t#%])\s*(?:x|h|horizontal|time)[\s_-]?(?:axis[\s_-]?)?units?(?:[\s_-]?label)?[\s:=,;"(\[]+(\pL+)`)

// A unitSetting is a row above the data that gives the unit of time. It applies where a time column or a step has none of its own.
type unitSetting struct {
	unit string // "" if there is no such row
	line int
}

func (h *head) findUnitSetting() unitSetting {
	for _, r := range slices.Concat(h.skipped, h.header) {
		parts := unitOfAxis.FindStringSubmatch(strings.Join(r.cells, "\t"))
		if parts != nil && secondsIn(parts[1]) > 0 {
			return unitSetting{unit: parts[1], line: r.line}
		}
	}
	return unitSetting{}
}
