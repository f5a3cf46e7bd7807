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
	Time   float64   // of its start, in seconds from the input's
	Freqs  []float64 // nil after a bank of filters
	Result *schema.Result
}

// PrintJSON writes one line, whose output has a list for each channel. NaN and Inf are null.
func (i Interval) PrintJSON(w io.Writer) error {
	out := i.Result.Output
	line := object{
		"interval": i.Number, "time": i.Time, "status": i.Result.Status, "metrics": metricsJSON(&i.Result.Metrics),
		"output": slices.Collect(slices.Chunk(samples(out), out.Shape[1])),
	}
	if i.Freqs != nil {
		line["freqs"] = i.Freqs
	}
	return json.NewEncoder(w).Encode(line)
}

// Print writes one line with each channel's peak.
func (i Interval) Print(w io.Writer) error {
	out := &i.Result.Output
	values := sample.Array{DType: sample.DType(out.DType), Data: out.Data}
	var peaks []string
	for channel, status := range i.Result.Metrics.Status {
		at, peak := 0, math.Inf(-1)
		for bin := range out.Shape[1] {
			if v := heightOf(&values, channel*out.Shape[1]+bin); v > peak {
				at, peak = bin, v
			}
		}
		switch {
		case status != schema.ArrayOK:
			peaks = append(peaks, status.String())
		case i.Freqs == nil:
			peaks = append(peaks, fmt.Sprintf("peak %.4g in filter %d", peak, at))
		default:
			peaks = append(peaks, fmt.Sprintf("peak %.4g at %s", peak, humanize.SI(i.Freqs[at], "Hz")))
		}
	}
	_, err := fmt.Fprintf(w, "%10.3f s  %s\n", i.Time, strings.Join(peaks, "; "))
	return err
}

// heightOf returns a real element, or the magnitude of a complex one.
func heightOf(a *sample.Array, i int) float64 {
	if a.DType.IsComplex() {
		return cmplx.Abs(a.At(i))
	}
	return real(a.At(i))
}
