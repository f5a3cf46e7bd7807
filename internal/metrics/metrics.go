// Package metrics takes apart and combines the metrics of results, which have one value for each array.
package metrics

import (
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/schema"
)

// Of returns a copy of one array's metrics.
func Of(all *schema.Metrics, array int) schema.Metrics {
	one := func(values []float64) []float64 {
		if values == nil {
			return nil
		}
		return []float64{values[array]}
	}
	return schema.Metrics{
		Status:       []schema.ArrayStatus{all.Status[array]},
		RoundtripL2:  one(all.RoundtripL2),
		RoundtripMax: one(all.RoundtripMax),
		Checksum:     one(all.Checksum),
	}
}

// KeepWorst gives each array in worst the worse of its two statuses, and the larger of each error.
func KeepWorst(worst, measured *schema.Metrics) {
	for array, status := range measured.Status {
		worst.Status[array] = op.WorseStatus(worst.Status[array], status)
	}
	keepLarger(worst.RoundtripL2, measured.RoundtripL2)
	keepLarger(worst.RoundtripMax, measured.RoundtripMax)
	keepLarger(worst.Checksum, measured.Checksum)
}

// keepLarger does nothing if either error was not measured.
func keepLarger(worst, measured []float64) {
	for i := range min(len(worst), len(measured)) {
		worst[i] = max(worst[i], measured[i])
	}
}
