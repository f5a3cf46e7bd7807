package peaktable

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func batch(op schema.Op, p schema.Params, shape ...int) *axes.Batch {
	return &axes.Batch{Job: &schema.Job{Op: op, Params: p, Input: schema.Array{DType: schema.Float32, Shape: shape}}, Title: "x"}
}

func collectorOf(t *testing.T, b *axes.Batch) *Collector {
	t.Helper()
	o, err := b.Output(0)
	must(t, err)
	return NewCollector(o)
}

func part(first int, table peaks.Table, statuses ...schema.ArrayStatus) producer.Part {
	return producer.Part{First: first, Output: schema.Array{Data: table.Bytes()}, Metrics: schema.Metrics{Status: statuses}}
}

func TestPartsInAnyOrderGiveOneTableWithoutFlaggedArrays(t *testing.T) {
	b := batch(schema.Spectrogram, schema.Params{NPerSeg: 8, NOverlap: new(0), Peaks: 2}, 3, 16)
	b.Rate = 8
	b.FirstSample = 80
	b.Channels = []string{"left"}
	c := collectorOf(t, b)
	c.Add(part(2, peaks.Table{0, 1, float64(float32(0.1))}, schema.ArrayOK))
	c.Add(part(1, peaks.Table{0, 1, 9})) // its array is flagged only later
	c.Add(part(0, peaks.Table{0, 6, 4}))
	c.Add(part(1, peaks.Table{0, 6, 9}, schema.OverTolerance))
	c.Add(part(0, peaks.Table{0, 1, 2, 0, 3, 3}, schema.ArrayOK))

	want := []Row{{"x", "left", 10.5, 3, 3, ""}, {"x", "left", 10.5, 1, 2, ""}, {"x", "left", 11.5, 1, 4, ""}, {"x", "3", 10.5, 1, 0.1, ""}}
	if got := c.Table(); !slices.Equal(got.Rows, want) || got.Flagged != 2 || got.OverLimit != 0 {
		t.Errorf("got %+v, want the rows %v", got, want)
	}
}

func TestColumnThatDoesNotApplyIsNull(t *testing.T) {
	b := batch(schema.Correlate, schema.Params{Kernel: &schema.Array{DType: schema.Float32, Shape: []int{3}}, Peaks: 1}, 16)
	b.Rate = 4
	b.Unit = "V"
	c := collectorOf(t, b)
	c.Add(part(0, peaks.Table{0, 1, 7}, schema.ArrayOK))
	got, err := json.Marshal(c.Table())
	const want = `{"peaks":[{"file":"x","channel":"1","time":-0.25,"frequency":null,"value":7,"unit":"V"}],"peaks_over_limit":0,"peaks_flagged":0}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestLimitKeepsTheFirstRows(t *testing.T) {
	const pieces, perPiece = 5, MaxRows / 2
	c := collectorOf(t, batch(schema.Hilbert, schema.Params{Threshold: new(0.0)}, pieces*perPiece))
	for piece := pieces - 1; piece >= 0; piece-- {
		var table peaks.Table
		for i := range perPiece {
			table = append(table, 0, float64(piece*perPiece+i), 1)
		}
		c.Add(part(0, table))
		if held := len(c.waiting[0].peaks); held > 2*MaxRows {
			t.Fatalf("it holds %d peaks", held)
		}
	}
	c.Add(part(0, nil, schema.ArrayOK))
	table := c.Table()
	if len(table.Rows) != MaxRows || table.Rows[MaxRows-1].Time != MaxRows-1 || table.OverLimit != pieces*perPiece-MaxRows {
		t.Fatalf("got %d rows up to %v, and %d over the limit", len(table.Rows), table.Rows[len(table.Rows)-1], table.OverLimit)
	}

	folder := &Table{Rows: make([]Row, 10)}
	folder.Append(table)
	if len(folder.Rows) != MaxRows || len(table.Rows) != MaxRows-10 || folder.OverLimit != pieces*perPiece-MaxRows+10 {
		t.Errorf("the folder has %d rows, %d of them the file's, and %d over the limit", len(folder.Rows), len(table.Rows), folder.OverLimit)
	}
}

func TestSearchFindsWhatWorkersDo(t *testing.T) {
	for name, b := range map[string]*axes.Batch{
		"a long signal": batch(schema.Hilbert, schema.Params{Threshold: new(40.0), Distance: 30}, 3, 2*searchBlock+5),
		"rows":          batch(schema.STFT, schema.Params{NPerSeg: 32, Peaks: 3}, 3, 200),
	} {
		onWorkers := collectorOf(t, b)
		o := onWorkers.output
		random := rand.New(rand.NewPCG(1, 2))
		values := make([]float32, o.Bytes()/4)
		for i := range values {
			values[i] = float32(random.IntN(50)) // so some are equal to their neighbours
		}
		data, err := binary.Append(nil, binary.LittleEndian, values)
		must(t, err)
		table, err := o.Task.FindPeaks(data)
		must(t, err)
		statuses := []schema.ArrayStatus{schema.ArrayOK, schema.OverTolerance, schema.ArrayOK}
		onWorkers.Add(part(0, table, statuses...))

		must(t, b.ReturnValues())
		local := collectorOf(t, b)
		local.Add(part(0, nil, statuses...))
		must(t, local.Search(io.NewSectionReader(bytes.NewReader(data), 0, o.Bytes())))
		got, want := local.Peaks(), onWorkers.Peaks()
		if len(want) == 0 || !slices.Equal(got, want) || local.flaggedPeaks != onWorkers.flaggedPeaks || !local.NeedsSearch() {
			t.Errorf("%s: got %d peaks and %d flagged, want %d and %d", name, len(got), local.flaggedPeaks, len(want), onWorkers.flaggedPeaks)
		}
	}
}
