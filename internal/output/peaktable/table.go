// Package peaktable gathers a batch's peaks, and says for each one where it is: in which file and channel, at what time and frequency.
package peaktable

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/schema"
)

// MaxRows is the most rows in a table, which is about what a spreadsheet opens.
const MaxRows = op.MaxPeaks

// Table is the peaks of one file or of several. Its JSON is a part of what --json prints.
type Table struct {
	Rows []Row `json:"peaks"`

	// These count the peaks that were left out.
	OverLimit int `json:"peaks_over_limit"`
	Flagged   int `json:"peaks_flagged"` // since their array is flagged

	HasUnit bool `json:"-"` // the table has a column for the values' unit
}

// Row is one peak.
type Row struct {
	File      string `json:"file"`
	Channel   string `json:"channel"`
	Time      Number `json:"time"`
	Frequency Number `json:"frequency"`
	Value     Number `json:"value"`
	Unit      string `json:"unit,omitzero"`
}

// A Number is NaN where its column does not apply, as time does not to a psd.
type Number float64

// IsEmpty reports whether the column does not apply.
func (n Number) IsEmpty() bool { return math.IsNaN(float64(n)) }

// MarshalJSON writes null for a number that JSON cannot hold.
func (n Number) MarshalJSON() ([]byte, error) {
	if n.IsEmpty() || math.IsInf(float64(n), 0) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// Headings returns the names of the columns.
func (t *Table) Headings() []string {
	headings := []string{"file", "channel", "time", "frequency", "value"}
	if t.HasUnit {
		headings = append(headings, "unit")
	}
	return headings
}

// Append adds the rows of the next file's table. It takes from that table those that do not fit.
func (t *Table) Append(next *Table) {
	fitting := min(len(next.Rows), MaxRows-len(t.Rows))
	next.OverLimit += len(next.Rows) - fitting
	next.Rows = next.Rows[:fitting]

	t.Rows = append(t.Rows, next.Rows...)
	t.OverLimit += next.OverLimit
	t.Flagged += next.Flagged
	t.HasUnit = t.HasUnit || next.HasUnit
}

// locate returns a peak's time and frequency. A peak among filters has the filter's number as its frequency.
func locate(o *axes.Output, p Peak) (time, frequency Number) {
	time, frequency = Number(math.NaN()), Number(math.NaN())
	last := o.Last()
	switch {
	case o.Intervals != nil:
		time = Number(o.Intervals.Coordinate(float64(p.Array / o.Sizes.Arrays)))
	case o.Times() != nil:
		time = Number(o.Times().At(p.Index / last.Len))
	}

	coordinate := last.At(p.Index % last.Len)
	switch {
	case last.Kind == op.Lag && o.Rate != 0:
		time = Number(coordinate / o.Rate)
	case last.Kind == op.Lag || last.Kind == op.Time:
		time = Number(coordinate)
	default:
		frequency = Number(coordinate)
	}
	return time, frequency
}

// shortest drops the digits that a value of single precision has gained as a double.
func shortest(value float64, precision schema.Precision) Number {
	if precision == schema.Single {
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', -1, 32), 64) // it reads all that FormatFloat writes
	}
	return Number(value)
}
