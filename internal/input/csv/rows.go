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

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLine    = 1 << 20 // bytes
	maxColumns = 16384   // as many as a spreadsheet has
	readAhead  = 1 << 16
)

// A row has at least one cell, and its last is not empty.
type row struct {
	line  int
	cells []string
}

func (r row) cell(i int) string {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

type source struct {
	io.ReaderAt
	size int64
	skip int
}

type rowReader struct {
	ctx     context.Context
	csv     *csv.Reader
	budget  *io.LimitedReader // encoding/csv would hold a line of any length
	skip    int
	line    int
	skipped []row // the last skipped rows of text, lest a unit of time be lost
}

func (s source) open(ctx context.Context, separator rune) (*rowReader, error) {
	text := transform.NewReader(io.NewSectionReader(s, 0, s.size), unicode.BOMOverride(transform.Nop))
	r := &rowReader{ctx: ctx, budget: &io.LimitedReader{R: text}, skip: s.skip}
	lines := bufio.NewReaderSize(r.budget, readAhead)
	for ; r.line < s.skip; r.line++ {
		r.budget.N = maxLine + readAhead
		line, err := lines.ReadString('\n')
		if err = r.check(err); errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("--skip-rows %d leaves no rows", s.skip)
		} else if err != nil {
			return nil, err
		}
		cells, _ := newCSV(strings.NewReader(line), separator).Read() // an empty line has no cells
		if skipped := (row{r.line + 1, trim(cells)}); len(skipped.cells) > 0 && !skipped.leadsWithValue() {
			r.skipped = append(r.skipped[max(0, len(r.skipped)-labelRows):], skipped)
		}
	}
	r.csv = newCSV(lines, separator)
	return r, nil
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.LazyQuotes = true
	r.ReuseRecord = true
	r.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
	return r
}

// next returns the next row that is not empty, valid until the next call.
func (r *rowReader) next() (row, error) {
	for {
		r.budget.N = maxLine + readAhead
		cells, err := r.csv.Read()
		if err := r.check(err); err != nil {
			return row{}, err
		}
		line, _ := r.csv.FieldPos(0)
		r.line = r.skip + line
		if slices.ContainsFunc(cells, swallowsRows) {
			return row{}, fmt.Errorf("row %d opens a quote that it does not close; mend it, or pass it with --skip-rows", r.line)
		}
		if cells = trim(cells); len(cells) > maxColumns {
			return row{}, fmt.Errorf("row %d has %d columns, and the limit is %d; each channel must be a column", r.line, len(cells), maxColumns)
		}
		if len(cells) > 0 {
			return row{r.line, cells}, nil
		}
	}
}

func (r *rowReader) check(err error) error {
	if r.budget.N == 0 {
		return fmt.Errorf("row %d is longer than %d bytes, or opens a quote that it does not close", r.line+1, maxLine)
	}
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	return err
}

func swallowsRows(cell string) bool {
	_, rest, found := strings.Cut(cell, "\n")
	return found && slices.ContainsFunc(strings.Split(rest, "\n"), numberLike.MatchString)
}

func trim(cells []string) []string {
	end := 0
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
			end = i + 1
		}
	}
	return cells[:end]
}
