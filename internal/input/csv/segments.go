package csv

import (
	"fmt"
	"slices"
)

// headerRows holds the rows above the data by their first cells. Some programs write them again above each segment of a recording.
type headerRows map[string]row

// findHeaderRows returns nil if rows of data begin with text too, and so cannot be told from those of a header.
func (h *head) findHeaderRows() headerRows {
	if isText(h.data[0].cells[0]) {
		return nil
	}
	rows := headerRows{}
	for _, r := range h.header {
		if isText(r.cells[0]) {
			rows[r.cells[0]] = r
		}
	}
	return rows
}

// has reports whether r repeats a row of the header. A setting may have a new value, but names must be the same.
func (rows headerRows) has(r row) bool {
	first, ok := rows[r.cells[0]]
	return ok && (slices.Equal(r.cells, first.cells) || (first.pattern() != "" && first.pattern() == r.pattern()))
}

// skipRepeatedHeader notes r, a row that repeats the header. Only times can show that the next segment
// follows on with no pause, so without them it returns an error.
func (l *layout) skipRepeatedHeader(r row) error {
	if l.axis == nil || l.axis.isIndex {
		return fmt.Errorf("row %d (%s) repeats the header, and no times show whether the next segment follows without a pause; "+
			"save each segment as a file of its own or, if there is no pause, delete the repeated headers", r.line, quote(r.cells[0]))
	}
	if l.lastHeaderLine == 0 {
		l.note("the header is repeated within the data, first at row %d, and was skipped there", r.line)
	}
	l.lastHeaderLine = r.line
	return nil
}
