package csv

import (
	"time"
)

// Dates with slashes and the year last are absent on purpose: 01/02/2024 has
// two readings. So is 12:30, which may be hours or minutes. The time package
// accepts a fraction after any seconds.
var stampLayouts = [...]string{
	"2006-1-2T15:04:05Z07:00", "2006-1-2T15:04:05", "2006-1-2 15:04:05", "15:04:05",
	"2006-1-2 15:04:05Z07:00", "2006-1-2T15:04:05Z0700", "2006-1-2 15:04:05Z0700", "2006-1-2 15:04:05Z07",
	"2006-1-2 15:04:05 Z07:00", "2006-1-2 15:04:05 Z0700", "2006-1-2 15:04:05 UTC",
	"2006-1-2T15:04Z07:00", "2006-1-2T15:04", "2006-1-2 15:04", "2006-1-2",
	"2006/1/2 15:04:05", "2006/1/2 15:04", "2006/1/2",
	"2.1.2006 15:04:05", "2.1.2006 15:04", "2.1.2006",
	"3:04:05 PM",
}

func parseStamp(cell string) (time.Time, bool) {
	var layout int
	return parseStampFrom(cell, &layout)
}

// parseStampFrom tries first the layout that fitted last time.
func parseStampFrom(cell string, layout *int) (time.Time, bool) {
	if cell == "" || cell[0] < '0' || cell[0] > '9' {
		return time.Time{}, false
	}
	for range stampLayouts {
		if t, err := time.Parse(stampLayouts[*layout], cell); err == nil {
			return t, true
		}
		*layout = (*layout + 1) % len(stampLayouts)
	}
	return time.Time{}, false
}

func isTimeOfDay(t time.Time) bool { return t.Year() == 0 }
