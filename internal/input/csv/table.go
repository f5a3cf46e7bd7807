// Package csv reads signals from text tables, as instruments and
// spreadsheets save them.
//
// The first rows decide the separator, where the data begins and what each
// column is. One pass then holds every row to that decision, so a wrong guess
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

// Options holds the values of the flags that settle what a table leaves open.
// A column is given by its name or its number, counted from 1.
type Options struct {
	Columns    []string // the channels, in order; empty for all columns of numbers
	TimeColumn string   // "none" if no column is a time or an index
	SkipRows   *int     // lines that hold no data, though they may name the columns
}

// Info describes the rows that Read wrote.
type Info struct {
	Rows     int
	Channels []string // the name of each channel, or ""
	Rate     float64  // in Hz; 0 without a time column
	Notes    []string // what was assumed, for the user
}

// Read writes the rows to spool as interleaved little-endian float64. After an
// error, what spool holds is of no use. Errors count rows as an editor counts
// lines.
func Read(ctx context.Context, src io.ReaderAt, size int64, o Options, spool io.Writer) (*Info, error) {
	in := source{ReaderAt: src, size: size}
	if o.SkipRows != nil {
		if in.skip = *o.SkipRows; in.skip < 0 {
			return nil, fmt.Errorf("--skip-rows is %d; it must be 0 or more", in.skip)
		}
	}
	h, err := findHead(ctx, in, o)
	if err != nil {
		return nil, err
	}
	p, err := newPlan(h, o)
	if err != nil {
		return nil, err
	}
	rows, err := in.open(ctx, h.separator)
	if err != nil {
		return nil, err
	}
	return p.copy(rows, spool)
}

func (p *plan) copy(rows *rowReader, spool io.Writer) (*Info, error) {
	info := &Info{}
	out := bufio.NewWriterSize(spool, 1<<16)
	var samples []byte
	var firstEmpty int
	for last := 0; ; {
		r, err := rows.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if r.line < p.data[0].line {
			continue
		}
		if samples, err = p.appendRow(samples[:0], r); err != nil {
			if info.Rows < 3 {
				err = fmt.Errorf("%w; if the data begins lower down, give --skip-rows", err)
			}
			return nil, err
		}
		if _, err := out.Write(samples); err != nil {
			return nil, err
		}
		if firstEmpty == 0 && last > 0 && r.line > last+1 {
			firstEmpty = last + 1
		}
		last = r.line
		info.Rows++
	}
	if err := p.numbers.checkThousands(p.separator); err != nil {
		return nil, err
	}
	if p.numbers.mark == ',' {
		p.note("commas in numbers were read as decimal commas")
	}
	if firstEmpty > 0 && p.axis == nil {
		p.note("empty rows within the data were skipped, the first at row %d", firstEmpty)
	}
	if p.axis != nil {
		info.Rate = p.axis.rate()
	}
	for _, c := range p.channels {
		info.Channels = append(info.Channels, c.name)
	}
	info.Notes = p.notes
	return info, out.Flush()
}

func (p *plan) appendRow(samples []byte, r row) ([]byte, error) {
	for _, c := range p.channels {
		v, err := p.numbers.read(r, c)
		if err != nil {
			return nil, fmt.Errorf("%w; mend the cell, or choose other columns with --columns", err)
		}
		samples = binary.LittleEndian.AppendUint64(samples, math.Float64bits(v))
	}
	// A stray number means that the row's cells have slid sideways, or that a
	// channel begins late.
	for i, cell := range r.cells {
		if (i >= len(p.columns) || p.columns[i].kind == empty && !p.chosen) && kindOf(cell) == number {
			return nil, fmt.Errorf("row %d has %s in column %d, where other rows have nothing; mend the row, or check --columns",
				r.line, quote(cell), i+1)
		}
	}
	if p.axis != nil {
		if err := p.axis.add(r, &p.numbers); err != nil {
			return nil, fmt.Errorf("%w; %s", err, p.withoutTime())
		}
	}
	return samples, nil
}
