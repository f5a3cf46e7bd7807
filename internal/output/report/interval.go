package report

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// Interval is the spectra of one interval of a live input.
type Interval struct {
	Number int
	Time   float64   // of its start, in seconds since the input began
	Freqs  []float64 // nil after a bank of filters
	Result *schema.Result
}

// PrintJSON writes one line, whose output has a list for each channel. NaN and Inf are null.
func (i Interval) PrintJSON(w io.Writer) error {
	out := i.Result.Output
	bins := out.Shape[1]
	line := object{
		"interval": i.Number,
		"time":     i.Time,
		"status":   i.Result.Status,
		"metrics":  metricsJSON(&i.Result.Metrics),
		"output":   slices.Collect(slices.Chunk(samplesJSON(out), bins)),
	}
	if i.Freqs != nil {
		line["freqs"] = i.Freqs
	}
	return json.NewEncoder(w).Encode(line)
}

// Print writes one line with each channel's peak.
func (i Interval) Print(w io.Writer) error {
	var peaks []string
	for channel, status := range i.Result.Metrics.Status {
		bin, peak := findPeak(&i.Result.Output, channel)
		switch {
		case status != schema.ArrayOK:
			peaks = append(peaks, status.String())
		case i.Freqs == nil:
			peaks = append(peaks, fmt.Sprintf("peak %.4g in filter %d", peak, bin))
		default:
			peaks = append(peaks, fmt.Sprintf("peak %.4g at %s", peak, humanize.SI(i.Freqs[bin], "Hz")))
		}
	}
	_, err := fmt.Fprintf(w, "%10.3f s  %s\n", i.Time, strings.Join(peaks, "; "))
	return err
}

// findPeak returns the largest value in one channel of [channels, bins] spectra, and its bin.
// Of complex values, it returns the largest magnitude.
func findPeak(spectra *schema.Array, channel int) (peakBin int, peak float64) {
	bins := spectra.Shape[1]
	values := sample.Array{DType: sample.DType(spectra.DType), Data: spectra.Data}
	peak = math.Inf(-1)
	for bin := range bins {
		element := values.At(channel*bins + bin)
		value := real(element)
		if values.DType.IsComplex() {
			value = cmplx.Abs(element)
		}
		if value > peak {
			peakBin = bin
			peak = value
		}
	}
	return peakBin, peak
}
