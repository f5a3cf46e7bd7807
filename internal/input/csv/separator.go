package csv

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// findHead cuts the first rows at each separator, and keeps the cut that makes
// values of the most digits and leaves the fewest other cells.
func findHead(ctx context.Context, in source, o Options) (*head, error) {
	heads := map[rune]*head{}
	var best *head
	var bestDigits, bestOthers int
	var failure error
	for _, separator := range "\t;, " {
		h, err := readHead(ctx, in, separator)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		heads[separator] = h
		digits, others := h.score()
		if digits == 0 || separator == ' ' && best != nil && best.namesAgree() && !h.namesAgree() && slices.ContainsFunc(h.data[0].cells, isText) {
			continue
		}
		// "12:00:00,5" is a time and a sample, as a time alone is no signal.
		if digits > bestDigits || digits == bestDigits && (others < bestOthers || best.width() == 1 && h.width() > 1) {
			best, bestDigits, bestOthers = h, digits, others
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if best == nil {
		return nil, cmp.Or(failure, fmt.Errorf("found no row of plain numbers parted by commas, semicolons, tabs or spaces, "+
			"in lines that end in LF or CRLF, not CR alone; if the data begins after row %d, give --skip-rows", in.skip+headRows))
	}
	if len(best.data) == 1 {
		return nil, fmt.Errorf("only row %d holds numbers; a signal must run down a column, in lines that end in LF or CRLF, not CR alone", best.data[0].line)
	}
	if h, whole := heads[','], heads['\t']; h != nil && whole != nil && min(len(h.data), len(whole.data)) > 1 && h.isPairs() {
		return settlePairs(h, whole, o)
	}
	return best, nil
}

func (h *head) score() (digits, others int) {
	for _, r := range h.data {
		for _, cell := range r.cells {
			if k := kindOf(cell); k.isValue() {
				for _, c := range cell {
					if c >= '0' && c <= '9' {
						digits++
					}
				}
			} else if k != empty {
				others++
			}
		}
	}
	return digits, others
}

func (h *head) width() int {
	return len(h.data[len(h.data)-1].cells)
}

// namesAgree keeps "3,1 V" under the names "a,b" from being read as 3.1.
func (h *head) namesAgree() bool {
	return len(h.header) > 0 && h.width() > 1 && len(h.header[len(h.header)-1].cells) == h.width()
}

var (
	pair         = regexp.MustCompile(`^[-+−]?\d+(\x00\d+)?([eE][-+]?\d+)?$`)
	onlyAsNumber = regexp.MustCompile(`^[-−]0\x00|\x00(0\d|\d+[eE])`)
)

// isPairs reports whether the rows, like "1,5", may be one number or two. A
// few that are neither are bad cells, and prove nothing.
func (h *head) isPairs() bool {
	pairs := 0
	for _, r := range h.data {
		switch {
		case pair.MatchString(strings.Join(r.cells, "\x00")):
			pairs += len(r.cells) - 1
		case len(r.cells) > 1 && r.shape() == strings.Repeat("v", len(r.cells)):
			return false
		}
	}
	return pairs > 0
}

func settlePairs(two, one *head, o Options) (*head, error) {
	var names []string
	if n := len(two.header); n > 0 {
		if names = two.header[n-1].cells; n > 1 && len(names) == 1 && isUnit(names[0]) {
			names = two.header[n-2].cells
		}
	}
	decimal := slices.ContainsFunc(two.data, func(r row) bool { return onlyAsNumber.MatchString(strings.Join(r.cells, "\x00")) })
	first := slices.Equal(o.Columns, []string{"1"})
	switch {
	case len(names) == 2 && (!decimal || !isUnit(names[1])):
		return two, nil
	case o.TimeColumn != "" && o.TimeColumn != noTime, slices.Contains(o.Columns, "2"):
		return two, nil
	case decimal, first && o.TimeColumn == noTime:
		return one, nil
	case len(two.data) >= 8 && trendOf(two.values(0)).counts():
		return two, nil
	}
	r := one.data[max(0, slices.IndexFunc(one.data, func(r row) bool { return strings.Contains(r.lead(), ",") }))]
	return nil, fmt.Errorf("row %d has %s, which may be two numbers or one with a decimal comma; "+
		"give --columns 1,2 or --time-column 1 for two, or --columns 1 --time-column none for one", r.line, quote(r.lead()))
}
