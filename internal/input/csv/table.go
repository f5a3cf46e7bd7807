// Package csv reads signals from text tables, as instruments and
// spreadsheets save them.
//
// Read works in three steps. findHead reads the first rows, and chooses the
// separator and the row where the data begins. newLayout decides from those
// rows which columns are channels, which holds the times, and what rate the
// header states. Then one pass checks every row against that layout and copies
// its samples. So a wrong guess ends in an error that names the row, not in
// wrong samples.
package csv

import (
	"context"
	"io"
	"slices"
)

// Options holds the flags with which a user says what would otherwise be guessed.
// A column is given by its name or its number, counted from 1.
type Options struct {
	Columns    []string // the channels, in order; empty for all columns of numbers
	TimeColumn string   // "none" if no column is a time or an index
	SkipRows   *int     // lines at the top that hold no data, though they may name the columns or state the rate
	Encoding   string   // a name that web browsers know, such as "windows-1252"; "" for UTF-8

	// Rate is the user's sample rate in Hz, or 0. It lets timestamps repeat, or have an unknown unit.
	// The notes assume that the caller uses it in place of Info.Rate.
	Rate float64
}

// Info describes the rows that Read wrote.
type Info struct {
	Rows     int
	Channels []string // the name of each channel, or ""
	Rate     float64  // in Hz, from the time column or the header; 0 if neither gives it
	Notes    []string // what was assumed or left out, for the user
}

// Read writes the table's samples to dst as interleaved little-endian float64.
// After an error, what dst holds is of no use. Errors number the rows as an
// editor numbers lines.
func Read(ctx context.Context, src io.ReaderAt, size int64, o Options, dst io.Writer) (*Info, error) {
	in, err := newInput(src, size, o)
	if err != nil {
		return nil, err
	}
	h, err := findHead(ctx, in, o)
	if err != nil {
		return nil, in.withEncodingAdvice(err)
	}
	openRows := func() (*rowReader, error) { return in.open(ctx, h.separator) }
	l, err := newLayout(h, o, openRows)
	if err != nil {
		return nil, in.withEncodingAdvice(err)
	}
	count, err := l.copySamples(dst)
	if err != nil {
		return nil, err
	}
	if err := l.finishTimes(); err != nil {
		return nil, err
	}

	info := &Info{Rows: count, Rate: l.chooseRate()}
	for _, c := range l.channels {
		info.Channels = append(info.Channels, c.name)
	}
	if slices.ContainsFunc(info.Channels, isGarbled) {
		l.note("some names are garbled: %s", encodingAdvice)
	}
	info.Notes = l.notes
	return info, nil
}
