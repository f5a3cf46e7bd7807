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
	// blockBytes is how much of the output is turned from arrays into rows at a time.
	blockBytes = 16 << 20
)

// keys returns the axes that tell one row from another, the slowest first.
func keys(o *axes.Output) []op.Axis {
	if o.Intervals == nil {
		return o.Axes
	}
	return slices.Concat([]op.Axis{*o.Intervals}, o.Axes)
}

// parts returns how many columns an array takes.
func parts(o *axes.Output) int {
	if o.Sizes.OutType.IsComplex() {
		return 2
	}
	return 1
}

func checkCSV(o *axes.Output) error {
	if most := (maxColumns - len(keys(o))) / parts(o); o.Sizes.Arrays > most {
		return fmt.Errorf("a CSV file has at most %d columns, which hold %d such arrays, and the output has %d; write a .npy or .npz file",
			maxColumns, most, o.Sizes.Arrays)
	}
	return nil
}

func writeCSV(w io.Writer, o *axes.Output, data io.ReaderAt) error {
	if err := csv.NewWriter(w).WriteAll([][]string{headings(o)}); err != nil {
		return err
	}
	s, keys, parts := &o.Sizes, keys(o), parts(o)
	size, bits := s.OutType.Size(), 8*s.Precision.Real().Size()
	length, rows := s.OutBytes/size, 1
	for _, a := range keys {
		rows *= a.Len
	}
	most := min(length, blockBytes/size/max(s.Arrays, 1))
	block := make([]byte, most*size*s.Arrays)
	var line []byte
	for first := 0; first < rows; {
		interval, from := first/length, first%length
		n := min(most, length-from)
		for a := range s.Arrays {
			if _, err := data.ReadAt(block[a*n*size:][:n*size], int64((interval*s.Arrays+a)*s.OutBytes+from*size)); err != nil {
				return err
			}
		}
		for i := range n {
			line = appendKeys(line[:0], keys, first+i)
			for column := range s.Arrays * parts {
				line = appendCell(line, o.Number(block, (column/parts*n+i)*parts+column%parts), bits)
			}
			line[len(line)-1] = '\n'
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		first += n
	}
	return nil
}

func appendKeys(line []byte, keys []op.Axis, row int) []byte {
	last := &keys[len(keys)-1]
	if len(keys) > 1 {
		line = appendKeys(line, keys[:len(keys)-1], row/last.Len)
	}
	return appendCell(line, last.At(row%last.Len), 64)
}

// appendCell writes the fewest digits that read back as v, and a comma.
func appendCell(line []byte, v float64, bits int) []byte {
	format := byte('g')
	if size := math.Abs(v); size >= 1 && size < 1e15 {
		format = 'f' // 1090000000, not 1.09e+09
	}
	return append(strconv.AppendFloat(line, v, format, -1, bits), ',')
}

func headings(o *axes.Output) (cells []string) {
	keys := keys(o)
	for i, a := range keys {
		name := string(a.Kind)
		if a.Unit != "" {
			name += "_" + strings.ToLower(a.Unit)
		} else if i < len(keys)-1 && a.Kind != op.Time {
			name += "_" + strconv.Itoa(i)
		}
		cells = append(cells, name)
	}
	for a := range o.Sizes.Arrays {
		if name := defuse(o.Name(a)); parts(o) == 2 {
			cells = append(cells, name+" real", name+" imag")
		} else {
			cells = append(cells, name)
		}
	}
	return cells
}

// defuse puts an apostrophe before what a spreadsheet would run as a formula.
// One that splits at semicolons or tabs would begin a cell after those too.
func defuse(name string) string {
	var text strings.Builder
	begins := true
	for _, r := range name {
		if begins && strings.ContainsRune("=+-@＝＋－＠", r) {
			text.WriteByte('\'')
		}
		begins = strings.ContainsRune(";\t\r\n", r) || begins && (unicode.IsSpace(r) || r == '"')
		text.WriteRune(r)
	}
	return text.String()
}
