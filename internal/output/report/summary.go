// Package report tells a user how a batch went: a summary, a CSV file of every
// array's metrics, and results as JSON.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/peaktable"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// maxFlagsListed is how many flagged arrays a summary names.
const maxFlagsListed = 10

// Summary adds up the parts of a batch. Its JSON is what --json prints.
type Summary struct {
	Status     schema.Status `json:"status"`
	Arrays     int           `json:"arrays"`
	InputBytes int           `json:"input_bytes"`
	Seconds    float64       `json:"seconds"`
	Input      Input         `json:"input"`
	Output     Output        `json:"output"`

	// Ways has the bytes of input that travelled each way: direct, reference or stored.
	Ways      map[string]int `json:"ways"`
	WhyStored string         `json:"why_stored,omitzero"` // the first reason why some did not go directly

	Workers     []Worker `json:"workers"`
	Launches    int      `json:"launches"`
	MaxLaunchMS float64  `json:"max_launch_ms"`

	// Worst has the largest finite value of each metric that was measured.
	Worst        map[string]float64 `json:"worst"`
	Flagged      int                `json:"flagged"`
	FirstFlagged []Flag             `json:"first_flagged"`

	// Table is nil unless the batch seeks peaks. Output then describes the values among which they were sought.
	*peaktable.Table
}

// Input describes what was read.
type Input struct {
	File            string       `json:"file,omitzero"` // if it is one of several
	DType           schema.DType `json:"dtype"`
	Shape           []int        `json:"shape"`
	SampleRate      float64      `json:"sample_rate,omitzero"`
	CenterFrequency float64      `json:"center_frequency,omitzero"`
	Channels        []string     `json:"channels,omitzero"`
	Unit            string       `json:"unit,omitzero"`
	FirstSample     int          `json:"first_sample,omitzero"` // its number in the recording
}

// Output describes the batch's output.
type Output struct {
	File  string       `json:"file,omitzero"`
	DType schema.DType `json:"dtype"`
	Shape []int        `json:"shape"`
	Unit  string       `json:"unit,omitzero"`

	// These are given for a signal.
	SampleRate      float64 `json:"sample_rate,omitzero"`
	CenterFrequency float64 `json:"center_frequency,omitzero"`
}

// Worker is what one worker did of a batch, on one engine.
type Worker struct {
	Worker string `json:"worker"`
	Engine string `json:"engine"`
	Device string `json:"device"`
	Jobs   int    `json:"jobs"`
	Arrays int    `json:"arrays"` // an array that was cut into pieces counts once, with its last piece
}

// Flag is an array whose status is not 0.
type Flag struct {
	Array  int                `json:"array"`
	Status schema.ArrayStatus `json:"status"`
}

// NewSummary returns the summary of a batch of which nothing is done yet.
func NewSummary(o *axes.Output, outputFile string) *Summary {
	input := Input{
		DType: o.Job.Input.DType, Shape: o.Job.Input.Shape,
		SampleRate: o.Job.Params.FS, CenterFrequency: o.Center,
		Channels: o.Channels, Unit: o.Unit, FirstSample: o.FirstSample,
	}
	output := Output{File: outputFile, DType: o.Sizes.OutType, Shape: o.Sizes.OutShape(), Unit: o.ValueUnit()}
	if o.IsSignal() && o.Rate != 0 {
		output.SampleRate, output.CenterFrequency = o.Tuning()
	}
	return &Summary{
		Status:     schema.OK,
		Arrays:     o.Sizes.Arrays,
		InputBytes: o.Task.InputArrays * o.Sizes.InBytes,
		Input:      input,
		Output:     output,

		// These are not nil, so that their JSON is never null.
		Ways:         map[string]int{},
		Workers:      []Worker{},
		Worst:        map[string]float64{},
		FirstFlagged: []Flag{},
	}
}

// Add counts a part.
func (s *Summary) Add(p producer.Part) {
	if p.Way != "" {
		s.Ways[p.Way] += p.InputBytes
		s.WhyStored = cmp.Or(s.WhyStored, p.WhyStored)
	}
	isFiller := p.Way == "" && p.Run == schema.Run{} // it stands for what no worker has done
	if !isFiller {
		worker := s.workerOf(p)
		worker.Jobs++
		worker.Arrays += len(p.Metrics.Status)
	}
	s.Launches += p.Run.Launches
	s.MaxLaunchMS = max(s.MaxLaunchMS, p.Run.MaxLaunchMS)

	for _, metric := range namedMetrics(&p.Metrics) {
		if worst := largestFinite(metric.values); worst >= 0 {
			s.Worst[metric.name] = max(s.Worst[metric.name], worst)
		}
	}

	for i, status := range p.Metrics.Status {
		if status != schema.ArrayOK {
			s.Status = schema.Flagged
			s.Flagged++
			s.FirstFlagged = append(s.FirstFlagged, Flag{Array: p.First + i, Status: status})
		}
	}
	slices.SortFunc(s.FirstFlagged, func(a, b Flag) int { return cmp.Compare(a.Array, b.Array) })
	s.FirstFlagged = s.FirstFlagged[:min(len(s.FirstFlagged), maxFlagsListed)]
}

// workerOf returns the entry of the worker and engine that did a part, and adds one if there is none.
func (s *Summary) workerOf(p producer.Part) *Worker {
	for i := range s.Workers {
		if s.Workers[i].Worker == p.Run.Worker && s.Workers[i].Engine == p.Run.Engine {
			return &s.Workers[i]
		}
	}
	s.Workers = append(s.Workers, Worker{Worker: p.Run.Worker, Engine: p.Run.Engine, Device: p.Run.Device})
	return &s.Workers[len(s.Workers)-1]
}

// largestFinite returns -Inf if no value is finite.
func largestFinite(values []float64) float64 {
	largest := math.Inf(-1)
	for _, v := range values {
		if v > largest && !math.IsInf(v, 1) {
			largest = v
		}
	}
	return largest
}

// SetIntervals scales the sizes, which were those of one interval of a live input, to that many intervals.
func (s *Summary) SetIntervals(intervals int) {
	s.Arrays *= intervals
	s.InputBytes *= intervals
	s.Input.Shape = append([]int{intervals}, s.Input.Shape...)
	s.Output.Shape = append([]int{intervals}, s.Output.Shape...)
}

// PrintJSON writes the summary as one line.
func (s *Summary) PrintJSON(w io.Writer) error { return json.NewEncoder(w).Encode(s) }

// PrintFailure writes a line of JSON in place of the summary, for one of several files that failed.
func PrintFailure(w io.Writer, file string, failure error) error {
	return json.NewEncoder(w).Encode(object{"status": schema.Failed, "input": object{"file": file}, "error": failure.Error()})
}

// PrintLine writes a one-line summary, for one of several files.
func (s *Summary) PrintLine(w io.Writer) error {
	line := fmt.Sprintf("%s: %s, worst error %s, %d flagged", cmp.Or(s.Output.File, s.Input.File), s.formatOutput(), s.formatWorst(), s.Flagged)
	_, err := fmt.Fprintln(w, Printable(line))
	return err
}

func (s *Summary) formatOutput() string {
	if s.Table != nil {
		return CountPeaks(s.Table)
	}
	text := fmt.Sprint(s.Output.DType, " ", s.Output.Shape)
	if s.Output.Unit != "" {
		text += " in " + s.Output.Unit
	}
	isRetuned := s.Output.SampleRate != s.Input.SampleRate || s.Output.CenterFrequency != s.Input.CenterFrequency
	if isRetuned {
		text += formatTuning(s.Output.SampleRate, s.Output.CenterFrequency)
	}
	return text
}

func formatTuning(rate, center float64) string {
	var text string
	if rate != 0 {
		text += " at " + humanize.SI(rate, "Hz")
	}
	if center != 0 {
		text += ", around " + humanize.SI(center, "Hz")
	}
	return text
}

func (s *Summary) formatWorst() string {
	var worst []string
	for _, name := range []string{"checksum", "roundtrip_l2"} {
		if v, ok := s.Worst[name]; ok {
			worst = append(worst, fmt.Sprintf("%.2g (%s)", v, name))
		}
	}
	return cmp.Or(strings.Join(worst, ", "), "not measured")
}

// formatWays says how the samples travelled, and if some were stored, why.
func (s *Summary) formatWays() string {
	var ways []string
	for _, way := range []struct{ key, text string }{
		{"direct", "sent directly"}, {"reference", "by reference"}, {"stored", "stored on the server"},
	} {
		bytes, used := s.Ways[way.key]
		switch {
		case !used:
		case len(s.Ways) == 1:
			ways = append(ways, way.text)
		default:
			ways = append(ways, humanize.IBytes(uint64(bytes))+" "+way.text)
		}
	}
	text := strings.Join(ways, ", ")
	if s.WhyStored != "" {
		text += ": " + s.WhyStored
	}
	return text
}

// Print writes the summary for a person. A table of peaks that is in no file comes first.
func (s *Summary) Print(w io.Writer) error {
	if s.Table != nil && s.Output.File == "" {
		if err := PrintPeaks(w, s.Table); err != nil {
			return err
		}
	}
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-12s %s\n", label, Printable(fmt.Sprintf(format, args...)))
	}
	took := time.Duration(s.Seconds * float64(time.Second)).Round(time.Millisecond / 10)
	bytesPerSecond := float64(s.InputBytes) / max(s.Seconds, 1e-9)
	line("arrays", "%s in %v, %s/s", humanize.Comma(int64(s.Arrays)), took, humanize.Bytes(uint64(bytesPerSecond)))
	input := fmt.Sprint(s.Input.DType, " ", s.Input.Shape) + formatTuning(s.Input.SampleRate, s.Input.CenterFrequency)
	if s.Input.FirstSample != 0 {
		input += ", from sample " + humanize.Comma(int64(s.Input.FirstSample))
	}
	line("input", "%s", input)
	line("output", "%s, %s", s.formatOutput(), cmp.Or(s.Output.File, "not kept (-o FILE keeps it)"))
	if len(s.Ways) > 0 {
		line("samples", "%s", s.formatWays())
	}
	for _, w := range s.Workers {
		line("device", "%s (%s), %s on %s", w.Device, w.Engine, english.Plural(w.Jobs, "job", ""), w.Worker)
	}
	line("worst error", "%s", s.formatWorst())
	line("flagged", "%s", humanize.Comma(int64(s.Flagged)))
	for _, f := range s.FirstFlagged {
		line("", "array %d: %s", f.Array, f.Status)
	}
	if more := s.Flagged - len(s.FirstFlagged); more > 0 {
		line("", "and %d more; --metrics FILE.csv lists them all", more)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
