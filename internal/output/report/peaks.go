package report

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fftq/fftq/internal/output/peaktable"
)

// PrintPeaks writes a table of peaks for a person, in columns, and an empty line. It writes nothing if there are none.
// It makes each line twice, first to measure it, since text/tabwriter would hold a million of them.
func PrintPeaks(w io.Writer, table *peaktable.Table) error {
	if len(table.Rows) == 0 {
		return nil
	}
	headings := table.Headings()
	widths := make([]int, len(headings))
	measure := func(cells []string) {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(cells[i]))
		}
	}
	measure(headings)
	for _, row := range table.Rows {
		measure(peakCells(row))
	}

	out := bufio.NewWriter(w) // it keeps the first error for Flush
	printLine := func(cells []string) {
		var line strings.Builder
		for i, width := range widths {
			fmt.Fprintf(&line, "%-*s  ", width, cells[i])
		}
		fmt.Fprintln(out, strings.TrimRight(line.String(), " "))
	}
	printLine(headings)
	for _, row := range table.Rows {
		printLine(peakCells(row))
	}
	fmt.Fprintln(out)
	return out.Flush()
}

func peakCells(row peaktable.Row) []string {
	return []string{
		Printable(row.File), Printable(row.Channel),
		formatCoordinate(row.Time), formatCoordinate(row.Frequency), fmt.Sprintf("%.6g", row.Value),
		Printable(row.Unit),
	}
}

// formatCoordinate keeps enough digits for one sample of a long recording, or one bin at a high centre frequency.
func formatCoordinate(n peaktable.Number) string {
	const digits = 12
	switch {
	case n.IsEmpty():
		return "-"
	case math.Abs(float64(n)) >= 1e12:
		return strconv.FormatFloat(float64(n), 'f', 0, 64)
	}
	return strconv.FormatFloat(float64(n), 'g', digits, 64)
}

// CountPeaks says how many peaks a table has, and how many it leaves out.
func CountPeaks(table *peaktable.Table) string {
	text := humanize.Comma(int64(len(table.Rows))) + " " + english.PluralWord(len(table.Rows), "peak", "")
	if table.OverLimit > 0 {
		text += fmt.Sprintf(" (%s more are over the limit)", humanize.Comma(int64(table.OverLimit)))
	}
	if table.Flagged > 0 {
		text += fmt.Sprintf(" (left out: %s of flagged arrays)", humanize.Comma(int64(table.Flagged)))
	}
	return text
}
