package csv

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

type kind byte

const (
	empty kind = iota
	text
	damaged // meant as a number: "N/A", "1.5 V", "1,234.5"
	number
	stamp // a date, a time of day or both
	kinds
)

var (
	numberLike = regexp.MustCompile(`^[\s"'(<>~$€£+−–-]*[.,]?\p{Nd}`)
	missing    = regexp.MustCompile(`(?i)^(#?n/?a|null|none|nil|err(or)?|overload|over|ovl?d?|[-–—?*]+|#[\pL/0]+[!?]|#{2,})$`)
	grouped    = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
)

func kindOf(cell string) kind {
	if cell == "" {
		return empty
	}
	if _, ok := parseNumber(cell); ok {
		return number
	}
	if _, ok := parseStamp(cell); ok {
		return stamp
	}
	if missing.MatchString(cell) || numberLike.MatchString(cell) && strings.Count(cell, " ") < 3 {
		return damaged
	}
	return text
}

func isText(cell string) bool { return kindOf(cell) == text }

func (k kind) isValue() bool { return k == number || k == stamp }

func parseNumber(cell string) (float64, bool) {
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		cell = "-" + rest
	}
	if i := strings.IndexByte(cell, ','); i >= 0 {
		if i == len(cell)-1 {
			return 0, false
		}
		cell = cell[:i] + "." + cell[i+1:]
	}
	v, err := strconv.ParseFloat(cell, 64)
	return v, err == nil && strings.IndexByte(cell, '_') < 0
}

// numbers holds a table to one decimal mark, since the other one would
// separate thousands.
type numbers struct {
	mark     byte
	first    string // the first cell with the mark
	line     int
	decimal  bool // some cell's mark cannot be one of thousands
	hundreds bool // some cell is a whole number of three digits
}

func (n *numbers) read(r row, c *column) (float64, error) {
	cell := r.cell(c.index)
	v, ok := parseNumber(cell)
	if !ok || math.IsNaN(v) || math.IsInf(v, 0) {
		return 0, fmt.Errorf("row %d has %s in %s, not a finite number", r.line, quote(cell), c)
	}
	var mark byte
	switch {
	case strings.IndexByte(cell, '.') >= 0:
		mark = '.'
	case strings.IndexByte(cell, ',') >= 0:
		mark = ','
	default:
		n.hundreds = n.hundreds || math.Abs(v) >= 100 && math.Abs(v) < 1000
		return v, nil
	}
	if n.mark == 0 {
		n.mark, n.first, n.line = mark, cell, r.line
	}
	if mark != n.mark {
		return 0, fmt.Errorf("row %d has %s in %s but row %d has %s: points and commas are mixed",
			r.line, quote(cell), c, n.line, quote(n.first))
	}
	n.decimal = n.decimal || !grouped.MatchString(cell)
	return v, nil
}

func (n *numbers) checkThousands(separator rune) error {
	if n.mark == 0 || n.decimal {
		return nil
	}
	if n.mark == ',' && (separator == ',' || n.hundreds) || n.mark == '.' && separator == ';' && n.hundreds {
		return fmt.Errorf("row %d has %s, and no cell shows whether %q marks decimals or thousands; "+
			"save the table without thousands separators, or with another number of decimals", n.line, quote(n.first), n.mark)
	}
	return nil
}

func quote(cell string) string {
	if cell == "" {
		return "nothing"
	}
	return fmt.Sprintf("%.40q", cell)
}
