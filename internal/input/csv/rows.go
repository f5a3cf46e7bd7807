package csv

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	maxLine    = 1 << 20 // bytes
	maxColumns = 16384   // as many as a spreadsheet has
	readAhead  = 1 << 16 // bytes
)

// A row has at least one cell, and its last cell is not empty.
type row struct {
	line  int // where it starts in the file, from 1
	cells []string
}

// cell returns the cell in column i, or "" if the row is shorter.
func (r row) cell(i int) string {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

// firstFilled returns the first cell that is not empty.
func (r row) firstFilled() string {
	i := slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
	return r.cells[i]
}

func (r row) startsWithValue() bool { return kindOf(r.firstFilled()).isValue() }

// hasLabelBefore reports whether the cell before column i holds text, as the label of a setting does.
func (r row) hasLabelBefore(i int) bool { return i > 0 && isText(r.cell(i-1)) }

// A rowReader splits a file into rows and cells.
type rowReader struct {
	ctx      context.Context
	csv      *csv.Reader
	skipRows int
	line     int // of the last row that was read

	// limit is reset for each row. Without it, encoding/csv would buffer a line of any length.
	limit *io.LimitedReader
	// skippedLabels is the last few skipped rows that do not start with a value.
	// They may name the columns, or give the unit of time.
	skippedLabels []row
	// skipped is the first skipped rows, which may state the rate.
	skipped []row
}

// open returns a reader that is past the rows to skip.
func (in input) open(ctx context.Context, separator rune) (*rowReader, error) {
	text := in.text()
	if in.allowsStrayQuotes {
		text = &strayQuoteReader{text: bufio.NewReaderSize(text, readAhead)}
	}
	r := &rowReader{ctx: ctx, limit: &io.LimitedReader{R: text}, skipRows: in.skipRows}
	lines := bufio.NewReaderSize(r.limit, readAhead)
	for r.line < in.skipRows {
		r.limit.N = maxLine + readAhead
		line, err := lines.ReadString('\n')
		err = r.readError(err)
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("--skip-rows %d leaves no rows", in.skipRows)
		}
		if err != nil {
			return nil, err
		}
		r.line++
		cells, _ := newCSVReader(strings.NewReader(line), separator).Read() // an empty line has no cells
		skipped := row{line: r.line, cells: trimCells(cells)}
		if len(skipped.cells) > 0 && r.line <= maxSettingRows && len(line) <= maxSettingLine {
			r.skipped = append(r.skipped, skipped)
		}
		if len(skipped.cells) > 0 && !skipped.startsWithValue() {
			r.skippedLabels = append(lastRows(r.skippedLabels, maxLabelRows), skipped)
		}
	}
	r.csv = newCSVReader(lines, separator)
	return r, nil
}

// lastRows returns the last n rows, or all if there are fewer.
func lastRows(rows []row, n int) []row { return rows[max(0, len(rows)-n):] }

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.LazyQuotes = true
	r.ReuseRecord = true
	r.TrimLeadingSpace = separator != '\t' // a tab is a space too, so empty cells would be lost
	return r
}

// next returns the next row that is not empty. Its cells are valid until the next call.
func (r *rowReader) next() (row, error) {
	for {
		r.limit.N = maxLine + readAhead
		cells, err := r.csv.Read()
		if err := r.readError(err); err != nil {
			return row{}, err
		}
		line, _ := r.csv.FieldPos(0)
		r.line = r.skipRows + line
		if slices.ContainsFunc(cells, containsDataRows) {
			return row{}, fmt.Errorf("row %d opens a quote that it does not close; mend it, or leave its column out with --columns, "+
				"or give --skip-rows if it is above the data", r.line)
		}
		cells = trimCells(cells)
		if len(cells) > maxColumns {
			return row{}, fmt.Errorf("row %d has %d columns, and the limit is %d; each channel must be a column", r.line, len(cells), maxColumns)
		}
		if len(cells) > 0 {
			return row{line: r.line, cells: cells}, nil
		}
	}
}

// readError returns the error to report for a read that gave err, which may be nil.
func (r *rowReader) readError(err error) error {
	if r.limit.N == 0 {
		return fmt.Errorf("row %d is longer than %d bytes, or opens a quote that it does not close", r.line+1, maxLine)
	}
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	return err
}

// containsDataRows reports whether a quoted cell runs on over lines that look like data.
// Its closing quote is then missing.
func containsDataRows(cell string) bool {
	_, laterLines, found := strings.Cut(cell, "\n")
	return found && slices.ContainsFunc(strings.Split(laterLines, "\n"), startsLikeNumber.MatchString)
}

// trimCells removes the spaces around each cell, and the empty cells at the end.
func trimCells(cells []string) []string {
	end := 0
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
		if cells[i] != "" {
			end = i + 1
		}
	}
	return cells[:end]
}
