package csv

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
)

// mayBeThousands matches a number such as "1,234" or "1.234", whose mark may separate thousands.
var mayBeThousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)

// A numberReader reads a table's numbers, and makes sure that they all use the same decimal mark.
// In a table with both points and commas, one of the two would separate thousands.
type numberReader struct {
	mark      byte   // '.' or ','; 0 until a cell has had one
	firstCell string // the first cell with the mark
	firstLine int    // that cell's line

	markIsDecimal bool // some cell's mark cannot be a thousands separator
	sawHundreds   bool // some cell is a whole number of three digits
}

// read returns the number in one cell.
func (n *numberReader) read(r row, c *column) (float64, error) {
	cell := r.cell(c.index)
	v, ok := parseNumber(cell)
	if !ok || !isFinite(v) {
		return 0, fmt.Errorf("row %d has %s in %s, not a finite number", r.line, quote(cell), c)
	}
	var mark byte
	switch {
	case strings.IndexByte(cell, '.') >= 0:
		mark = '.'
	case strings.IndexByte(cell, ',') >= 0:
		mark = ','
	default:
		if math.Abs(v) >= 100 && math.Abs(v) < 1000 {
			n.sawHundreds = true
		}
		return v, nil
	}
	if n.mark == 0 {
		n.mark = mark
		n.firstCell = cell
		n.firstLine = r.line
	}
	if mark != n.mark {
		return 0, fmt.Errorf("row %d has %s in %s but row %d has %s: points and commas are mixed",
			r.line, quote(cell), c, n.firstLine, quote(n.firstCell))
	}
	if !n.markIsDecimal && !mayBeThousands.MatchString(cell) {
		n.markIsDecimal = true
	}
	return v, nil
}

// checkThousands is called after the last row. It refuses a table in which every
// mark could separate thousands, if something else also suggests that they do.
func (n *numberReader) checkThousands(separator rune) error {
	if n.mark == 0 || n.markIsDecimal {
		return nil
	}
	// Programs that separate cells with commas write decimal points, and those that
	// use semicolons often write decimal commas. "999" beside "1,234" suggests thousands too.
	suspectComma := n.mark == ',' && (separator == ',' || n.sawHundreds)
	suspectPoint := n.mark == '.' && separator == ';' && n.sawHundreds
	if suspectComma || suspectPoint {
		return fmt.Errorf("row %d has %s, and no cell shows whether %q marks decimals or thousands; "+
			"save the table without thousands separators, or with another number of decimals", n.firstLine, quote(n.firstCell), n.mark)
	}
	return nil
}

// checkThousandsInTimes is called after the last row. It refuses times such as "1.010" in milliseconds or
// less, where no cell shows that the mark is decimal. Read wrongly, they give a rate that is 1000 times too high.
func (l *layout) checkThousandsInTimes() error {
	a, n := l.axis, &l.numbers
	if a == nil || n.markIsDecimal || !mayBeThousands.MatchString(a.last.cell) {
		return nil
	}
	hasUsualPoint := n.mark == '.' && l.head.separator == ','
	if hasUsualPoint || l.userRate > 0 || a.rate() == 0 || ratesAgree(a.rate(), l.headerRate.hz) {
		return nil
	}
	doubt := fmt.Sprintf("row %d has %s in %s, and no cell shows whether %q marks decimals or thousands; "+
		"give --fs %.9g for decimals, or --fs %.9g for thousands", a.last.line, quote(a.last.cell), a.column, n.mark, a.rate(), a.rate()/1000)
	if a.unit < 1 {
		return errors.New(doubt)
	}
	l.note("the times were read with decimals, but %s", doubt)
	return nil
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
