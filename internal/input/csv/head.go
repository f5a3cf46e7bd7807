package csv

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	headRows  = 2000
	headBytes = 2 << 20
)

// A head is the first rows of a table, cut at one separator.
type head struct {
	separator    rune
	header, data []row
}

func readHead(ctx context.Context, in source, separator rune) (*head, error) {
	r, err := in.open(ctx, separator)
	if err != nil {
		return nil, err
	}
	var rows []row
	for len(rows) < headRows && r.csv.InputOffset() < headBytes {
		next, err := r.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{next.line, slices.Clone(next.cells)})
	}
	start := dataStart(rows)
	return &head{separator, append(r.skipped, rows[:start]...), rows[start:]}, nil
}

// dataStart finds the first row that is laid out like the last ones. Rows just
// above it that may be damaged data count as data, to be refused, not lost.
func dataStart(rows []row) int {
	usual := usualShape(rows)
	if usual == "" {
		return len(rows)
	}
	start := slices.IndexFunc(rows, func(r row) bool { return r.shape() == usual })
	for start > 0 && rows[start-1].mayBeData(usual) {
		start--
	}
	// Were most of the head taken for a header, the usual shape is a footer's.
	for i := range max(0, start-3) {
		if s := rows[i].shape(); rows[i].leadsWithValue() && s == rows[i+1].shape() && s == rows[i+2].shape() && s == rows[i+3].shape() {
			return i
		}
	}
	return start
}

// usualShape is the commonest among the last rows with values. Those that lead
// with a value weigh more, since a short table has more settings than data.
func usualShape(rows []row) string {
	votes := map[string]int{}
	var usual string
	for i, seen := len(rows)-1, 0; i >= 0 && seen < 7; i-- {
		s := rows[i].shape()
		if s == "" {
			continue
		}
		seen++
		if votes[s]++; rows[i].leadsWithValue() {
			votes[s] += 3
		}
		if votes[s] > votes[usual] {
			usual = s
		}
	}
	return usual
}

// shape has a 'v' for each value and a space for each other cell before one,
// but a 't' if that cell is a label at the start of the row.
func (r row) shape() string {
	s := make([]byte, len(r.cells))
	for i, cell := range r.cells {
		if s[i] = ' '; kindOf(cell).isValue() {
			s[i] = 'v'
		}
	}
	shape := strings.TrimRight(string(s), " ")
	if shape != "" && shape[0] == ' ' && r.cells[0] != "" {
		return "t" + shape[1:]
	}
	return shape
}

func (r row) lead() string {
	return r.cells[slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })]
}

func (r row) leadsWithValue() bool { return kindOf(r.lead()).isValue() }

func (r row) mayBeData(usual string) bool {
	lead := r.lead()
	if kindOf(lead) == text && (lead[0] == '#' || strings.ContainsAny(lead, ":=") || isTimeName(lead)) {
		return false
	}
	if len(r.cells) == 1 && strings.Count(usual, "v") > 1 && kindOf(lead) != number {
		return false
	}
	var texts, broken int
	for i := range usual {
		if usual[i] != 'v' {
			continue
		}
		switch kindOf(r.cell(i)) {
		case number, stamp:
			return true
		case text:
			texts++
		case damaged:
			// Across several columns, dashes stand for no unit.
			if r.cell(i) != "-" || len(usual) == 1 {
				broken++
			}
		}
	}
	return broken > 0 && texts == 0
}
