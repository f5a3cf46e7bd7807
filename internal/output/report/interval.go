package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// Interval is the spectra of one interval of a live input, or one row of its spectrogram.
type Interval struct {
	Number   int
	Time     float64   // of an interval's start or a row's middle, in seconds since the input began
	Freqs    []float64 // nil after a bank of filters
	Result   *schema.Result
	HasPeaks bool // the result's output is a table of peaks
}

// PrintJSON writes one line, whose output or peaks have a list for each channel. NaN and Inf are null.
func (i Interval) PrintJSON(w io.Writer) error {
	line := object{
		"interval": i.Number,
		"time":     i.Time,
		"status":   i.Result.Status,
		"metrics":  metricsJSON(&i.Result.Metrics),
	}
	if i.HasPeaks {
		line["peaks"] = i.peaksJSON()
		return json.NewEncoder(w).Encode(line)
	}
	out := i.Result.Output
	line["output"] = slices.Collect(slices.Chunk(samplesJSON(out), out.Shape[len(out.Shape)-1]))
	if i.Freqs != nil {
		line["freqs"] = i.Freqs
	}
	return json.NewEncoder(w).Encode(line)
}

func (i Interval) peaksJSON() [][]object {
	lists := make([][]object, len(i.Result.Metrics.Status))
	for channel := range lists {
		lists[channel] = []object{}
		for _, peak := range i.peaksOf(channel) {
			entry := object{"bin": peak.Index, "value": nil}
			if !math.IsInf(peak.Value, 0) && !math.IsNaN(peak.Value) {
				entry["value"] = peak.Value
			}
			if i.Freqs != nil {
				entry["frequency"] = i.Freqs[peak.Index]
			}
			lists[channel] = append(lists[channel], entry)
		}
	}
	return lists
}

// Print writes one line with each channel's peaks.
func (i Interval) Print(w io.Writer) error {
	var channels []string
	for channel, status := range i.Result.Metrics.Status {
		if status != schema.ArrayOK {
			channels = append(channels, status.String())
			continue
		}
		var texts []string
		for _, peak := range i.peaksOf(channel) {
			if i.Freqs == nil {
				texts = append(texts, fmt.Sprintf("peak %.4g in filter %d", peak.Value, peak.Index))
			} else {
				texts = append(texts, fmt.Sprintf("peak %.4g at %s", peak.Value, humanize.SI(i.Freqs[peak.Index], "Hz")))
			}
		}
		channels = append(channels, cmp.Or(strings.Join(texts, ", "), "no peak"))
	}
	_, err := fmt.Fprintf(w, "%10.3f s  %s\n", i.Time, strings.Join(channels, "; "))
	return err
}

// peaksOf returns a channel's peaks in the table, or else its largest value.
func (i Interval) peaksOf(channel int) []peaks.Peak {
	if !i.HasPeaks {
		bin, value := findPeak(&i.Result.Output, channel)
		return []peaks.Peak{{Index: bin, Value: value}}
	}
	// A faulty worker could name a bin that does not exist.
	return slices.DeleteFunc(peaks.TableOf(i.Result.Output.Data).Of(channel), func(peak peaks.Peak) bool {
		return i.Freqs != nil && (peak.Index < 0 || peak.Index >= len(i.Freqs))
	})
}

// findPeak returns the largest value in one channel of [channels..., bins] spectra, and its bin.
// Of complex values, it returns the largest magnitude.
func findPeak(spectra *schema.Array, channel int) (peakBin int, peak float64) {
	bins := spectra.Shape[len(spectra.Shape)-1]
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
