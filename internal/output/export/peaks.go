package export

import (
	"encoding/csv"
	"io"

	"github.com/fftq/fftq/internal/output/peaktable"
)

// WritePeaks writes a table of peaks as CSV.
func WritePeaks(w io.Writer, table *peaktable.Table) error {
	file := csv.NewWriter(w)
	headings := table.Headings()
	if err := file.Write(headings); err != nil {
		return err
	}
	for _, row := range table.Rows {
		cells := []string{
			escapeFormulas(row.File), escapeFormulas(row.Channel),
			numberCell(row.Time), numberCell(row.Frequency), numberCell(row.Value),
			escapeFormulas(row.Unit),
		}
		if err := file.Write(cells[:len(headings)]); err != nil {
			return err
		}
	}
	file.Flush()
	return file.Error()
}

func numberCell(n peaktable.Number) string {
	if n.IsEmpty() {
		return ""
	}
	return string(appendNumber(nil, float64(n), 64))
}
