package param

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Span is Count frames, the first of which begins at sample Start.
type Span struct{ Start, Count int }

// Bins is the bins from From up to To. A To of 0 means the end.
type Bins struct{ From, To int }

// UnmarshalText reads A:B, as a slice in Python.
func (b *Bins) UnmarshalText(text []byte) error {
	from, to, hasColon := strings.Cut(string(text), ":")
	var fromErr, toErr error
	if from != "" {
		b.From, fromErr = strconv.Atoi(from)
	}
	if to != "" {
		b.To, toErr = strconv.Atoi(to)
	}
	isEmpty := to != "" && b.To <= b.From
	if !hasColon || errors.Join(fromErr, toErr) != nil || b.From < 0 || isEmpty {
		return fmt.Errorf("%q is not a range of bins like 10:200, 10: or :200", text)
	}
	return nil
}
