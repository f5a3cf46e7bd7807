package csv

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// maxFooterRows is how many rows of totals or remarks may follow the data.
const maxFooterRows = 50

// copySamples writes the samples of every row of data to dst, and returns the number of those rows.
func (l *layout) copySamples(dst io.Writer) (int, error) {
	rows, err := l.openRows()
	if err != nil {
		return 0, err
	}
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
		if l.headerRows.has(r) {
			err := l.skipRepeatedHeader(r)
			if err == nil {
				continue
			}
			if count > 1 && l.skipFooter(r, rows) {
				break
			}
			return 0, err
		}
		samples, err = l.appendSamples(samples[:0], r)
		if err != nil {
			if count > 1 && l.skipFooter(r, rows) {
				break
			}
			return 0, l.withPlaceAdvice(err, count, previousLine)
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
	if err := l.checkThousandsInTimes(); err != nil {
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

// withPlaceAdvice adds advice to the error of a row that stands just below a header. count rows of data came before it.
func (l *layout) withPlaceAdvice(err error, count, previousLine int) error {
	isAboutSpacing := errors.Is(err, errUneven)
	switch {
	case isAboutSpacing && l.lastHeaderLine > previousLine:
		return fmt.Errorf("a new segment begins below row %d, so save each segment as a file of its own: %w", l.lastHeaderLine, err)
	case !isAboutSpacing && count < 3:
		return fmt.Errorf("%w; if the data begins lower down, give --skip-rows", err)
	}
	return err
}

// appendSamples checks one row, and appends its sample of each channel.
func (l *layout) appendSamples(samples []byte, r row) ([]byte, error) {
	for _, c := range l.channels {
		v, err := l.numbers.read(r, c)
		if err != nil {
			return nil, fmt.Errorf("%w; %s", err, badCellAdvice(r.cell(c.index)))
		}
		samples = binary.LittleEndian.AppendUint64(samples, math.Float64bits(v))
	}
	if err := l.checkStrayNumbers(r); err != nil {
		return nil, err
	}
	if l.axis != nil {
		return samples, l.addTimes(r)
	}
	return samples, nil
}

func badCellAdvice(cell string) string {
	if isGarbled(cell) {
		return encodingAdvice + ", or mend the cell"
	}
	return "mend the cell, or choose other columns with --columns"
}

// checkStrayNumbers looks for a number where the first rows have nothing. That means
// that this row's cells are shifted, or that a channel begins late.
func (l *layout) checkStrayNumbers(r row) error {
	for i, cell := range r.cells {
		isBeyondColumns := i >= len(l.columns)
		shouldBeEmpty := isBeyondColumns || (l.columns[i].kind == kindEmpty && !l.userChoseChannels)
		if !shouldBeEmpty || kindOf(cell) != kindNumber {
			continue
		}
		stray := fmt.Sprintf("row %d has %s in column %d, where other rows have nothing", r.line, quote(cell), i+1)
		isSetting := r.hasLabelBefore(i)
		mayBeHeader := r.line == l.head.data[0].line
		switch {
		case mayBeHeader && !isSetting:
			return fmt.Errorf("%s; mend the row", stray)
		case !l.userChoseChannels && !isSetting:
			return fmt.Errorf("%s; mend the row, or give --columns %s if its other cells are in place", stray, columnNumbers(l.channels))
		case !l.notedStray:
			l.notedStray = true
			l.note("%s; such cells were left out", stray)
		}
	}
	return nil
}

// skipFooter reports whether first, a row that is not sound, ends the data, and notes that if so.
// It does if it is a last row that was cut short, or if it and all later rows start with text, as totals and remarks do.
func (l *layout) skipFooter(first row, rows *rowReader) bool {
	isCutShort := slices.ContainsFunc(l.channels, func(c *column) bool { return c.index >= len(first.cells) })
	isRemark := l.isRemark(first)
	opening := quote(first.firstFilled())
	for later := range maxFooterRows {
		r, err := rows.next()
		atEnd := errors.Is(err, io.EOF)
		switch {
		case atEnd && isRemark:
			l.note("the rows from %d on (%s) are not data, and were left out", first.line, opening)
			return true
		case atEnd && isCutShort && later == 0:
			l.note("the last row, %d, is cut short and was left out", first.line)
			return true
		case err != nil || !isRemark || !l.isRemark(r):
			return false
		}
	}
	return false
}

// isRemark reports whether r starts with text that is out of place in a row of data.
func (l *layout) isRemark(r row) bool {
	i := slices.Index(r.cells, r.firstFilled())
	inTextColumn := i < len(l.columns) && l.columns[i].kind == kindText && len(r.cells) > i+1
	isRule := len(r.cells) == 1 && ruleLine.MatchString(r.cells[0])
	return isRule || (isText(r.cells[i]) && !inTextColumn)
}
