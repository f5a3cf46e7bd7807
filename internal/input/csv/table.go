// Package csv reads signals from text tables, as instruments and
// spreadsheets save them.
//
// Read works in three steps. findHead reads the first rows, and chooses the
// separator and the row where the data begins. newLayout decides from those
// rows which columns are channels and which holds the times. Then one pass
// checks every row against that layout and copies its samples. So a wrong guess
// ends in an error that names the row, not in wrong samples.
package csv

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// Options holds the flags with which a user says what would otherwise be guessed.
// A column is given by its name or its number, counted from 1.
type Options struct {
	Columns    []string // the channels, in order; empty for all columns of numbers
	TimeColumn string   // "none" if no column is a time or an index
	SkipRows   *int     // lines at the top that hold no data, though they may name the columns
}

// Info describes the rows that Read wrote.
type Info struct {
	Rows     int
	Channels []string // the name of each channel, or ""
	Rate     float64  // in Hz; 0 without a time column
	Notes    []string // what was assumed, for the user
}

// Read writes the table's samples to dst as interleaved little-endian float64.
// After an error, what dst holds is of no use. Errors number the rows as an
// editor numbers lines.
func Read(ctx context.Context, src io.ReaderAt, size int64, o Options, dst io.Writer) (*Info, error) {
	in := input{file: src, size: size}
	if o.SkipRows != nil {
		in.skipRows = *o.SkipRows
	}
	if in.skipRows < 0 {
		return nil, fmt.Errorf("--skip-rows is %d; it must be 0 or more", in.skipRows)
	}
	h, err := findHead(ctx, in, o)
	if err != nil {
		return nil, err
	}
	l, err := newLayout(h, o)
	if err != nil {
		return nil, err
	}
	rows, err := in.open(ctx, h.separator)
	if err != nil {
		return nil, err
	}
	count, err := l.copySamples(dst, rows)
	if err != nil {
		return nil, err
	}

	info := &Info{Rows: count, Notes: l.notes}
	if l.axis != nil {
		info.Rate = l.axis.rate()
	}
	for _, c := range l.channels {
		info.Channels = append(info.Channels, c.name)
	}
	return info, nil
}

// copySamples writes the samples of every row of data to dst, and returns the number of those rows.
func (l *layout) copySamples(dst io.Writer, rows *rowReader) (int, error) {
	out := bufio.NewWriterSize(dst, 1<<16)
	var samples []byte
	var count, previousLine, firstEmptyLine int
	for {
		r, err := rows.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return 0, err
		}
		if r.line < l.head.data[0].line {
			continue
		}
		samples, err = l.appendSamples(samples[:0], r)
		if err != nil {
			if count < 3 {
				err = fmt.Errorf("%w; if the data begins lower down, give --skip-rows", err)
			}
			return 0, err
		}
		if _, err := out.Write(samples); err != nil {
			return 0, err
		}
		if firstEmptyLine == 0 && count > 0 && r.line > previousLine+1 {
			firstEmptyLine = previousLine + 1
		}
		previousLine = r.line
		count++
	}

	if err := l.numbers.checkThousands(l.head.separator); err != nil {
		return 0, err
	}
	if l.numbers.mark == ',' {
		l.note("commas in numbers were read as decimal commas")
	}
	// With a time column, the even spacing has shown that no sample is missing.
	if firstEmptyLine > 0 && l.axis == nil {
		l.note("empty rows within the data were skipped, the first at row %d", firstEmptyLine)
	}
	return count, out.Flush()
}

// appendSamples checks one row, and appends its sample of each channel.
func (l *layout) appendSamples(samples []byte, r row) ([]byte, error) {
	for _, c := range l.channels {
		v, err := l.numbers.read(r, c)
		if err != nil {
			return nil, fmt.Errorf("%w; mend the cell, or choose other columns with --columns", err)
		}
		samples = binary.LittleEndian.AppendUint64(samples, math.Float64bits(v))
	}
	// A number where the first rows have nothing means that this row's cells
	// are shifted, or that a channel begins late.
	for i, cell := range r.cells {
		shouldBeEmpty := i >= len(l.columns) || (l.columns[i].kind == kindEmpty && !l.userChoseChannels)
		if shouldBeEmpty && kindOf(cell) == kindNumber {
			return nil, fmt.Errorf("row %d has %s in column %d, where other rows have nothing; mend the row, or check --columns",
				r.line, quote(cell), i+1)
		}
	}
	if l.axis != nil {
		if err := l.axis.add(r, &l.numbers); err != nil {
			return nil, fmt.Errorf("%w; %s", err, l.howToIgnoreTimes())
		}
	}
	return samples, nil
}
