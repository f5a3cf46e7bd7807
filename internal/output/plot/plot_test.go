package plot

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"image"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/schema"
)

func batch(op schema.Op, p schema.Params, shape ...int) axes.Batch {
	return axes.Batch{Job: &schema.Job{Op: op, Params: p, Input: schema.Array{DType: schema.Complex128, Shape: shape}}}
}

// render draws an output whose ith real number is value(i).
func render(t *testing.T, format func(io.Writer, *axes.Output, *io.SectionReader, Options) error, b axes.Batch, value func(int) float64) *bytes.Buffer {
	t.Helper()
	return renderWith(t, format, b, Options{}, value)
}

func renderWith(t *testing.T, format func(io.Writer, *axes.Output, *io.SectionReader, Options) error, b axes.Batch, options Options, value func(int) float64) *bytes.Buffer {
	t.Helper()
	o, err := b.Output(3)
	if err != nil {
		t.Fatal(err)
	}
	var data []byte
	for i := range int(o.Bytes() / 8) {
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(value(i)))
	}
	var file bytes.Buffer
	if err := format(&file, o, io.NewSectionReader(bytes.NewReader(data), 0, o.Bytes()), options); err != nil {
		t.Fatal(err)
	}
	return &file
}

// findPeakPixels draws noise with a peak at element at, and calls findPixels.
func findPeakPixels(t *testing.T, b axes.Batch, at int, area image.Rectangle, matches func(r, g, b uint32) bool) image.Rectangle {
	t.Helper()
	return findPixels(t, render(t, PNG, b, noiseWithPeak(at)), area, matches)
}

func noiseWithPeak(at int) func(int) float64 {
	return func(i int) float64 {
		if i == at {
			return -20
		}
		return -90 + math.Sin(float64(i))
	}
}

// findPixels returns the bounds of the pixels within area whose colour matches.
func findPixels(t *testing.T, file *bytes.Buffer, area image.Rectangle, matches func(r, g, b uint32) bool) (found image.Rectangle) {
	t.Helper()
	img, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	area = area.Intersect(img.Bounds())
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			r, g, b, _ := img.At(x, y).RGBA()
			if matches(r>>8, g>>8, b>>8) {
				found = found.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return found
}

func TestOneBinShowsInALine(t *testing.T) {
	const n = 1 << 18
	const w = pageWidth - leftMargin - rightMargin
	topTenth := image.Rect(leftMargin, topMargin, leftMargin+w, topMargin+areaHeight/10)
	isBlue := func(r, _, b uint32) bool { return b > r+80 }
	for bin, x := range map[int]int{n / 2: leftMargin + 6, 0: leftMargin + w/2, n/2 - 1: leftMargin + w - 6} {
		found := findPeakPixels(t, batch(schema.PSD, schema.Params{NPerSeg: n, DB: true}, n), bin, topTenth, isBlue)
		if found.Empty() || !found.In(image.Rect(x-3, 0, x+3, areaHeight)) {
			t.Errorf("bin %d is at %v, want it at x = %d", bin, found, x)
		}
	}
}

func TestOneElementShowsInAWaterfall(t *testing.T) {
	const (
		frames = 2000
		bins   = 1024
		w      = panelWidth
	)
	b := batch(schema.Spectrogram, schema.Params{NPerSeg: bins, NOverlap: new(0), DB: true}, frames*bins)
	panel := image.Rect(leftMargin, topMargin, leftMargin+w, topMargin+areaHeight)
	isBrightest := func(r, g, _ uint32) bool { return r > 240 && g > 240 }
	for at, want := range map[int]image.Point{
		bins / 2:                     {leftMargin, topMargin + areaHeight - 1},
		(frames-1)*bins + bins/2 - 1: {leftMargin + w - 1, topMargin},
	} {
		found := findPeakPixels(t, b, at, panel, isBrightest)
		if found.Min != want || found.Size() != image.Pt(1, 1) {
			t.Errorf("element %d is at %v, want %v", at, found, want)
		}
	}
}

func svgTexts(t *testing.T, svg *bytes.Buffer) []string {
	t.Helper()
	var doc struct {
		Horizontal []string `xml:"g>text"`
		Rotated    []string `xml:"g>g>g>text"`
	}
	if err := xml.Unmarshal(svg.Bytes(), &doc); err != nil {
		t.Fatal(err)
	}
	return append(doc.Horizontal, doc.Rotated...)
}

func TestUnitsAndUsersText(t *testing.T) {
	b := batch(schema.PSD, schema.Params{DB: true}, 9, 256)
	b.Rate = 2e6
	b.Center = 1090e6
	b.Title = "</text>&$x$ 日本\x00\uffff\xff"
	b.Channels = []string{"<b>", strings.Repeat("\u0301x", 1e4)}
	value := func(i int) float64 { return []float64{-1000, -80, math.Inf(1), -40, math.NaN()}[i%5] }
	render(t, PNG, b, value)
	got := svgTexts(t, render(t, SVG, b, value))
	for _, want := range []string{
		"</text>&$x$ 日本□□\ufffd", "<b>", "psd · frames of 256 · first 8 of 9 arrays",
		"Frequency (MHz)", "1090.0", "Power spectral density (dB/Hz)", "−75",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
}

func TestOddValuesKeepAScale(t *testing.T) {
	every := batch(schema.PSD, schema.Params{}, 5, 4)
	every.Every = 1
	rank2 := batch(schema.FFT, schema.Params{}, 3, 4)
	rank2.Job.Rank = 2
	for i, b := range []axes.Batch{
		batch(schema.FFT, schema.Params{}, 1),
		batch(schema.PSD, schema.Params{}, 8),
		batch(schema.PSD, schema.Params{DB: true, Bins: &schema.Bins{From: 3, To: 6}}, 8),
		batch(schema.IRFFT, schema.Params{}, 8),
		batch(schema.STFT, schema.Params{NPerSeg: 1, Value: "phase"}, 1),
		batch(schema.Transfer, schema.Params{WithCoherence: true}, 2, 8),
		batch(schema.Coherence, schema.Params{}, 8),
		batch(schema.PSD, schema.Params{Bands: "0:0.25"}, 8),
		every, rank2,
	} {
		for _, values := range [][]float64{
			{0}, {-1000}, {math.NaN()}, {math.Inf(1), 1}, {math.MaxFloat64}, {math.MaxFloat64, -math.MaxFloat64}, {5e-324, 0}, {1, 1 + 1e-15},
		} {
			svg := render(t, SVG, b, func(i int) float64 { return values[i%len(values)] })
			for line := range strings.Lines(svg.String()) {
				if !strings.HasPrefix(line, "<image") && (strings.Contains(line, "NaN") || strings.Contains(line, "Inf")) {
					t.Errorf("batch %d of %v has %s", i, values, line)
				}
			}
			if got := svgTexts(t, svg); len(got) < 7 {
				t.Errorf("batch %d of %v has only %q", i, values, got)
			}
		}
	}
}
