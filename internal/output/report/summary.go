// Package report tells a user how a batch went: a summary, a table of every
// array's metrics, and results as JSON.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

const flagsListed = 10

// Summary adds up the parts of a batch. Its JSON is what --json prints.
type Summary struct {
	Status     schema.Status `json:"status"`
	Arrays     int           `json:"arrays"`
	InputBytes int           `json:"input_bytes"`
	Seconds    float64       `json:"seconds"`
	Input      Input         `json:"input"`
	Output     Output        `json:"output"`

	Workers     []Worker `json:"workers"`
	Launches    int      `json:"launches"`
	MaxLaunchMS float64  `json:"max_launch_ms"`

	// Worst has the largest finite value of each metric that was measured.
	Worst        map[string]float64 `json:"worst"`
	Flagged      int                `json:"flagged"`
	FirstFlagged []Flag             `json:"first_flagged"`
}

// Input describes what was read.
type Input struct {
	File            string       `json:"file,omitzero"` // if it is one of several
	DType           schema.DType `json:"dtype"`
	Shape           []int        `json:"shape"`
	SampleRate      float64      `json:"sample_rate,omitzero"`
	CenterFrequency float64      `json:"center_frequency,omitzero"`
	Channels        []string     `json:"channels,omitzero"`
}

// Output describes the batch's output.
type Output struct {
	File  string       `json:"file,omitzero"`
	DType schema.DType `json:"dtype"`
	Shape []int        `json:"shape"`
}

// Worker is one worker's share.
type Worker struct {
	Worker string `json:"worker"`
	Engine string `json:"engine"`
	Device string `json:"device"`
	Jobs   int    `json:"jobs"`
	Arrays int    `json:"arrays"` // one that came in pieces counts for the last
}

// Flag is an array whose status is not 0.
type Flag struct {
	Array  int                `json:"array"`
	Status schema.ArrayStatus `json:"status"`
}

// NewSummary returns the summary of a batch of which nothing is done yet.
func NewSummary(job *schema.Job, sizes *schema.Sizes, file string) *Summary {
	return &Summary{
		Status: schema.OK, Arrays: sizes.Arrays, InputBytes: sizes.Arrays * sizes.InBytes,
		Input:   Input{DType: job.Input.DType, Shape: job.Input.Shape, SampleRate: job.Params.FS},
		Output:  Output{File: file, DType: sizes.OutType, Shape: sizes.OutShape()},
		Workers: []Worker{}, Worst: map[string]float64{}, FirstFlagged: []Flag{},
	}
}

// Add counts a part.
func (s *Summary) Add(p producer.Part) {
	i := slices.IndexFunc(s.Workers, func(w Worker) bool { return w.Worker == p.Run.Worker && w.Engine == p.Run.Engine })
	if i < 0 {
		i, s.Workers = len(s.Workers), append(s.Workers, Worker{Worker: p.Run.Worker, Engine: p.Run.Engine, Device: p.Run.Device})
	}
	s.Workers[i].Jobs++
	s.Workers[i].Arrays += len(p.Metrics.Status)
	s.Launches += p.Run.Launches
	s.MaxLaunchMS = max(s.MaxLaunchMS, p.Run.MaxLaunchMS)

	for _, m := range columns(&p.Metrics) {
		worst := math.Inf(-1)
		for _, v := range m.values {
			if v > worst && v <= math.MaxFloat64 {
				worst = v
			}
		}
		if worst >= 0 {
			s.Worst[m.name] = max(s.Worst[m.name], worst)
		}
	}
	for i, status := range p.Metrics.Status {
		if status != schema.ArrayOK {
			s.Status, s.Flagged = schema.Flagged, s.Flagged+1
			s.FirstFlagged = append(s.FirstFlagged, Flag{p.First + i, status})
		}
	}
	slices.SortFunc(s.FirstFlagged, func(a, b Flag) int { return cmp.Compare(a.Array, b.Array) })
	s.FirstFlagged = s.FirstFlagged[:min(len(s.FirstFlagged), flagsListed)]
}

// SetIntervals makes the summary of one interval that of so many.
func (s *Summary) SetIntervals(intervals int) {
	s.Arrays, s.InputBytes = s.Arrays*intervals, s.InputBytes*intervals
	s.Input.Shape, s.Output.Shape = append([]int{intervals}, s.Input.Shape...), append([]int{intervals}, s.Output.Shape...)
}

// PrintJSON writes the summary as one line.
func (s *Summary) PrintJSON(w io.Writer) error { return json.NewEncoder(w).Encode(s) }

// PrintFailure writes the line of JSON for one of several files that has no summary.
func PrintFailure(w io.Writer, file string, failure error) error {
	return json.NewEncoder(w).Encode(object{"status": schema.Failed, "input": object{"file": file}, "error": failure.Error()})
}

// PrintLine writes the least that a person needs of one of several files.
func (s *Summary) PrintLine(w io.Writer) error {
	line := fmt.Sprintf("%s: %s %v, worst error %s, %d flagged", cmp.Or(s.Output.File, s.Input.File), s.Output.DType, s.Output.Shape, s.worst(), s.Flagged)
	_, err := fmt.Fprintln(w, Printable(line))
	return err
}

func (s *Summary) worst() string {
	var worst []string
	for _, name := range []string{"checksum", "roundtrip_l2"} {
		if v, ok := s.Worst[name]; ok {
			worst = append(worst, fmt.Sprintf("%.2g (%s)", v, name))
		}
	}
	return cmp.Or(strings.Join(worst, ", "), "not measured")
}

// Print writes the summary for a person.
func (s *Summary) Print(w io.Writer) error {
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-12s %s\n", label, Printable(fmt.Sprintf(format, args...)))
	}
	took := time.Duration(s.Seconds * float64(time.Second)).Round(time.Millisecond / 10)
	line("arrays", "%s in %v, %s/s", humanize.Comma(int64(s.Arrays)), took, humanize.Bytes(uint64(float64(s.InputBytes)/max(s.Seconds, 1e-9))))
	input := fmt.Sprint(s.Input.DType, " ", s.Input.Shape)
	if rate := s.Input.SampleRate; rate != 0 {
		input += " at " + humanize.SI(rate, "Hz")
	}
	if center := s.Input.CenterFrequency; center != 0 {
		input += ", around " + humanize.SI(center, "Hz")
	}
	line("input", "%s", input)
	line("output", "%s %v, %s", s.Output.DType, s.Output.Shape, cmp.Or(s.Output.File, "not kept (-o FILE keeps it)"))
	for _, w := range s.Workers {
		line("device", "%s (%s), %s on %s", w.Device, w.Engine, english.Plural(w.Jobs, "job", ""), w.Worker)
	}
	line("worst error", "%s", s.worst())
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

// Printable spells out control characters, so that others' text cannot steer a terminal.
func Printable(s string) string {
	var plain strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			plain.WriteRune(r)
		} else {
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return plain.String()
}

type column struct {
	name   string
	values []float64
}

func columns(m *schema.Metrics) [3]column {
	return [3]column{{"roundtrip_l2", m.RoundtripL2}, {"roundtrip_max", m.RoundtripMax}, {"checksum", m.Checksum}}
}
