package csv

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

// tableOf returns a heading and the rows that line writes. A row for which it returns "" is missing.
func tableOf(heading string, rows int, line func(i int) string) string {
	var table strings.Builder
	table.WriteString(heading)
	for i := range rows {
		if text := line(i); text != "" {
			table.WriteString(text + "\n")
		}
	}
	return table.String()
}

// wave returns a sample of a channel that does not look like a time.
func wave(i int) string { return fmt.Sprintf("%.3f", math.Sin(float64(i))) }

// stamp returns the time so many seconds after a noon.
func stamp(seconds int, layout string) string {
	return time.Date(2024, 3, 5, 12, 0, seconds, 0, time.UTC).Format(layout)
}

func wantShape(t *testing.T, table, flags string, channels, rows int) {
	t.Helper()
	info, _, err := read(t, table, flags)
	if err != nil || len(info.Channels) != channels || info.Rows != rows {
		t.Errorf("got %+v, %v; want %d channels of %d rows", info, err, channels, rows)
	}
}

func wantRefusal(t *testing.T, table, flags string, parts ...string) {
	t.Helper()
	_, _, err := read(t, table, flags)
	wantError(t, err, parts...)
}
