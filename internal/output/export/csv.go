package export

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
)

const (
	// maxColumns is the most that Excel and LibreOffice open.
	maxColumns = 16384
	// blockBytes is how much of the output is read at a time.
	blockBytes = 16 << 20
)

// rowAxes returns the axes whose coordinates begin each row, the slowest first.
func rowAxes(o *axes.Output) []op.Axis {
	if o.Intervals == nil {
		return o.Axes
	}
	return slices.Concat([]op.Axis{*o.Intervals}, o.Axes)
}

// columnsPerArray is 2 for a complex output, and otherwise 1.
func columnsPerArray(o *axes.Output) int {
	if o.Sizes.OutType.IsComplex() {
		return 2
	}
	return 1
}

func checkCSV(o *axes.Output) error {
	maxArrays := (maxColumns - len(rowAxes(o))) / columnsPerArray(o)
	if o.Sizes.Arrays > maxArrays {
		return fmt.Errorf("a CSV file has at most %d columns, which hold %d such arrays, and the output has %d; write a .npy or .npz file",
			maxColumns, maxArrays, o.Sizes.Arrays)
	}
	return nil
}

// writeCSV writes each array as a column. The packed bytes hold one array after
// another, so it reads the same range of every array, and writes that as rows.
func writeCSV(w io.Writer, o *axes.Output, data *io.SectionReader) error {
	if err := csv.NewWriter(w).WriteAll([][]string{headings(o)}); err != nil {
		return err
	}
	coordinates := rowAxes(o)
	rows := 1
	for _, axis := range coordinates {
		rows *= axis.Len
	}
	arrays := o.Sizes.Arrays
	columns := columnsPerArray(o)
	bits := 8 * o.Sizes.Precision.Real().Size()
	elementBytes := o.Sizes.OutType.Size()
	arrayLen := o.Sizes.OutBytes / elementBytes
	maxBlockRows := min(arrayLen, blockBytes/elementBytes/max(arrays, 1))
	block := make([]byte, maxBlockRows*elementBytes*arrays)

	var line []byte
	for firstRow := 0; firstRow < rows; {
		interval := firstRow / arrayLen
		firstElement := firstRow % arrayLen
		blockRows := min(maxBlockRows, arrayLen-firstElement) // a block stays within one interval
		rangeBytes := blockRows * elementBytes
		for array := range arrays {
			offset := (interval*arrays+array)*o.Sizes.OutBytes + firstElement*elementBytes
			if _, err := data.ReadAt(block[array*rangeBytes:][:rangeBytes], int64(offset)); err != nil {
				return err
			}
		}

		for row := range blockRows {
			line = appendCoordinates(line[:0], coordinates, firstRow+row)
			for array := range arrays {
				element := array*blockRows + row
				for column := range columns {
					line = appendCell(line, o.Number(block, element*columns+column), bits)
				}
			}
			line[len(line)-1] = '\n' // in place of the last comma
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		firstRow += blockRows
	}
	return nil
}

// appendCoordinates appends a row's coordinate on each of the axes. The last axis changes fastest.
func appendCoordinates(line []byte, coordinates []op.Axis, row int) []byte {
	last := &coordinates[len(coordinates)-1]
	if len(coordinates) > 1 {
		line = appendCoordinates(line, coordinates[:len(coordinates)-1], row/last.Len)
	}
	return appendCell(line, last.At(row%last.Len), 64)
}

// appendCell appends a number and a comma.
func appendCell(line []byte, v float64, bits int) []byte {
	return append(appendNumber(line, v, bits), ',')
}

// appendNumber appends the fewest digits that read back as v in a float of that many bits.
func appendNumber(line []byte, v float64, bits int) []byte {
	notation := byte('g')
	if size := math.Abs(v); size >= 1 && size < 1e15 {
		notation = 'f' // 1090000000, not 1.09e+09
	}
	return strconv.AppendFloat(line, v, notation, -1, bits)
}

func headings(o *axes.Output) []string {
	var cells []string
	coordinates := rowAxes(o)
	for i, axis := range coordinates {
		name := string(axis.Kind)
		if axis.Unit != "" {
			name += "_" + strings.ToLower(axis.Unit)
		} else if i < len(coordinates)-1 && axis.Kind != op.Time {
			name += "_" + strconv.Itoa(i) // several axes may be of one kind
		}
		cells = append(cells, name)
	}
	parts := []string{""}
	if o.Sizes.OutType.IsComplex() {
		parts = []string{" real", " imag"}
	}
	unit := o.ValueUnit()
	if unit != "" {
		unit = " (" + unit + ")"
	}
	for array := range o.Sizes.Arrays {
		for _, part := range parts {
			cells = append(cells, escapeFormulas(o.Name(array)+part+unit))
		}
	}
	return cells
}

// escapeFormulas puts an apostrophe before any text that a spreadsheet would run as a formula.
// Some spreadsheets split cells at semicolons or tabs, so a formula can begin after those too.
func escapeFormulas(name string) string {
	var text strings.Builder
	atCellStart := true
	for _, r := range name {
		if atCellStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			text.WriteByte('\'')
		}
		text.WriteRune(r)

		isSeparator := strings.ContainsRune(";\t\r\n", r)
		isSkipped := unicode.IsSpace(r) || r == '"' // a spreadsheet may skip these at the start of a cell
		atCellStart = isSeparator || (atCellStart && isSkipped)
	}
	return text.String()
}
