package verify

import "github.com/fftq/fftq/schema"

// NewMetrics returns the metrics of arrays that have not been judged yet.
func NewMetrics(arrays int, checks schema.Verify) schema.Metrics {
	m := schema.Metrics{Status: make([]schema.ArrayStatus, arrays)}
	if checks.Roundtrip() {
		m.RoundtripL2 = make([]float64, arrays)
		m.RoundtripMax = make([]float64, arrays)
	}
	if checks.Checksum() {
		m.Checksum = make([]float64, arrays)
	}
	return m
}

// ResetMetrics clears the verdicts on the arrays from first up to end.
func ResetMetrics(m *schema.Metrics, first, end int) {
	clear(m.Status[first:end])
	for _, values := range [][]float64{m.RoundtripL2, m.RoundtripMax, m.Checksum} {
		if values != nil {
			clear(values[first:end])
		}
	}
}
