package peaks

import (
	"slices"

	"github.com/fftq/fftq/internal/device"
)

// A Table is the output of a job that finds peaks. Each row is three doubles: the number of an array,
// the peak's index in that array's values, counted in C order, and the peak's value.
type Table []float64

// Columns is the numbers in a row, and RowBytes is its size.
const (
	Columns  = 3
	RowBytes = 8 * Columns
)

// TableOf returns the table that shares an output's bytes.
func TableOf(data []byte) Table { return device.View[float64](data) }

// Bytes is the reverse of TableOf.
func (t Table) Bytes() []byte { return device.Bytes([]float64(t)) }

// Len returns the number of rows.
func (t Table) Len() int { return len(t) / Columns }

// Shape returns the shape of the output.
func (t Table) Shape() []int { return []int{t.Len(), Columns} }

// Row returns a row's array and its peak.
func (t Table) Row(i int) (array int, p Peak) {
	row := t[i*Columns:]
	return int(row[0]), Peak{Index: int(row[1]), Value: row[2]}
}

// With returns the table with more rows. It adds offset to the peaks' indexes.
func (t Table) With(array, offset int, peaks ...Peak) Table {
	t = slices.Grow(t, Columns*len(peaks))
	for _, p := range peaks {
		t = append(t, float64(array), float64(offset+p.Index), p.Value)
	}
	return t
}

// Of returns one array's peaks.
func (t Table) Of(array int) []Peak {
	var peaks []Peak
	for i := range t.Len() {
		if owner, p := t.Row(i); owner == array {
			peaks = append(peaks, p)
		}
	}
	return peaks
}
