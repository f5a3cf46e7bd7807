package plot

import (
	"image"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/peaktable"
	"github.com/fftq/fftq/schema"
)

// realBatch has a rate of 8 kHz.
func realBatch(op schema.Op, p schema.Params, shape ...int) axes.Batch {
	p.FS = 8000
	b := batch(op, p, shape...)
	b.Job.Input.DType = schema.Float64
	b.Rate = p.FS
	return b
}

func wantTexts(t *testing.T, got []string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !slices.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
}

func TestEveryPositiveBinHasAPixelOnALogScale(t *testing.T) {
	for _, points := range []int{2, 7, 256, 1000, 5000, 1 << 16} {
		for _, center := range []float64{0, 0.3, 1000, 433.92e6} {
			b := batch(schema.FFT, schema.Params{}, points+1)
			b.Rate, b.Center = 8000, center
			o, err := b.Output(0)
			if err != nil {
				t.Fatal(err)
			}
			const pixels = 540
			cells := newLogCellAxis(o.Last(), pixels)
			s := cells.scale()
			for bin := range o.Last().Len {
				frequency, cell := o.Last().At(bin), cells.cellOf(bin)
				if cell == notDrawn {
					if frequency > o.Last().Step()/50 {
						t.Fatalf("%d points around %v: %v Hz is not drawn", points, center, frequency)
					}
					continue
				}
				pixel := min(int(s.fraction(frequency)*pixels), pixels-1)
				if frequency <= 0 || !slices.Contains(cells.byPixel[max(pixel-1, 0):min(pixel+2, pixels)], cell) {
					t.Fatalf("%d points around %v: %v Hz is in cell %d, and its pixel shows cell %d", points, center, frequency, cell, cells.cellAt(pixel))
				}
			}
		}
	}
}

func TestLogFrequencySpacesDecadesEvenly(t *testing.T) {
	b := realBatch(schema.PSD, schema.Params{NPerSeg: 8000, DB: true}, 8000)
	topTenth := image.Rect(leftMargin, topMargin, pageWidth, topMargin+areaHeight/10)
	xOf := func(hertz int) int {
		file := renderWith(t, PNG, b, Options{LogFrequency: true}, noiseWithPeak(hertz))
		found := findPixels(t, file, topTenth, func(r, _, b uint32) bool { return b > r+80 })
		return (found.Min.X + found.Max.X) / 2
	}
	low, middle, high := xOf(30), xOf(300), xOf(3000)
	if unevenness := (high - middle) - (middle - low); middle-low < 300 || unevenness < -2 || unevenness > 2 {
		t.Errorf("30, 300 and 3000 Hz are at x = %d, %d and %d", low, middle, high)
	}
	wantTexts(t, svgTexts(t, renderWith(t, SVG, b, Options{LogFrequency: true}, noiseWithPeak(0))), "1", "50", "1k", "2k", "Frequency (Hz)")
}

func TestLogFrequencyNeedsFrequenciesAboveZero(t *testing.T) {
	for want, b := range map[string]axes.Batch{
		"this hilbert does not have": realBatch(schema.Hilbert, schema.Params{}, 8),
		"the output has none":        batch(schema.FFT, schema.Params{Band: &schema.Band{Low: -0.5}}, 8),
	} {
		o, err := b.Output(0)
		if err == nil {
			err = Check(o, Options{LogFrequency: true})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func withPeakAt(t *testing.T, b *axes.Batch, array, index int) Options {
	t.Helper()
	if err := b.ReturnValues(); err != nil {
		t.Fatal(err)
	}
	return Options{Peaks: []peaktable.Peak{{Array: array, Peak: peaks.Peak{Index: index, Value: -20}}}}
}

func TestPeakOfALineIsLabelled(t *testing.T) {
	b := realBatch(schema.PSD, schema.Params{NPerSeg: 800, DB: true, Peaks: 1}, 2, 800)
	b.Unit = "<g>"
	options := withPeakAt(t, &b, 1, 123)
	wantTexts(t, svgTexts(t, renderWith(t, SVG, b, options, noiseWithPeak(401+123))),
		"1230 Hz", "channel 2", "psd · frames of 800 · 1 peak marked", "Power spectral density (dB re 1 <g>²/Hz)")
}

func TestMarkLiesOnItsPeakInAWaterfall(t *testing.T) {
	const at = 7*33 + 20
	b := realBatch(schema.Spectrogram, schema.Params{NPerSeg: 64, NOverlap: new(0), DB: true, Peaks: 1}, 30*64)
	options := withPeakAt(t, &b, 0, at)
	panel := image.Rect(leftMargin, topMargin, leftMargin+panelWidth, topMargin+areaHeight)
	for _, options.LogFrequency = range []bool{false, true} {
		find := func(matches func(r, g, b uint32) bool) image.Rectangle {
			return findPixels(t, renderWith(t, PNG, b, options, noiseWithPeak(at)), panel, matches)
		}
		cell := find(func(r, g, _ uint32) bool { return r > 240 && g > 240 })
		mark := find(func(r, g, b uint32) bool { return r < 20 && g > 200 && b > 240 })
		if mark.Empty() || !mark.In(cell) {
			t.Errorf("the peak is at %v, and its mark at %v", cell, mark)
		}
	}
}

func TestBandsAreLabelledByTheirCentres(t *testing.T) {
	ones := func(int) float64 { return 1 }
	octaves := realBatch(schema.PSD, schema.Params{Bands: "octave,1"}, 256)
	wantTexts(t, svgTexts(t, render(t, SVG, octaves, ones)), "63.1", "501", "1k", "2k", "Band centre (Hz)", "Band power")

	channels := batch(schema.PSD, schema.Params{FS: 1e6, FC: new(433.9e6), Bands: "433.91M:433.93M,433.93M:433.95M"}, 256)
	channels.Rate = 1e6
	wantTexts(t, svgTexts(t, render(t, SVG, channels, ones)), "433.92M", "433.94M")
}

func TestTransferFunctionShowsItsPhaseAndCoherence(t *testing.T) {
	const bins = 5
	b := realBatch(schema.Transfer, schema.Params{NPerSeg: 8, WithCoherence: true}, 2, 8)
	// The reference's own are 1 and 1. The other channel has a phase of 90° and a coherence of 0.5.
	value := func(i int) float64 { return [][2]float64{{1, 0}, {1, 0}, {0, 3}, {0.5, 0}}[i/(2*bins)][i%2] }
	texts := svgTexts(t, render(t, SVG, b, value))
	wantTexts(t, texts, "Magnitude", "Phase (degrees)", "Coherence", "channel 2", "transfer vs channel 1 · frames of 8")
	if slices.Contains(texts, "channel 1") {
		t.Errorf("the reference is drawn: %q", texts)
	}

	const phaseTop = topMargin + magnitudeHeight + areaGap
	for top, fraction := range map[int]float64{phaseTop: (maxPhase - 90.0) / (2 * maxPhase), phaseTop + smallAreaHeight + areaGap: 0.5} {
		area := image.Rect(leftMargin, top, pageWidth, top+smallAreaHeight)
		found := findPixels(t, render(t, PNG, b, value), area, func(r, _, b uint32) bool { return b > r+80 })
		if y := top + int(fraction*smallAreaHeight); found.Empty() || found.Min.Y < y-2 || found.Max.Y > y+2 {
			t.Errorf("the line is at %v, want it at y = %d", found, y)
		}
	}
}

func TestPhaseWrapsOnlyWellBeyondHalfATurn(t *testing.T) {
	phases := []float64{-170, 179, -179, math.NaN(), 150, 130, 0}
	g := grid{least: slices.Clone(phases), most: phases}
	g.unwrap()
	if got, want := slices.DeleteFunc(g.most, math.IsNaN), []float64{-170, -181, -179, -210, 130, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPicturesKeepTheirProportions(t *testing.T) {
	onePixel := &schema.Array{DType: schema.Float64, Shape: []int{1, 1}}
	for name, c := range map[string]struct {
		batch axes.Batch
		ratio float64 // of width to height
	}{
		"spectrum":      {realBatch(schema.FFT, schema.Params{}, 20, 30), 1},
		"half spectrum": {realBatch(schema.RFFT, schema.Params{}, 3, 200, 200), 0.505},
		"images":        {realBatch(schema.Convolve, schema.Params{Kernel: onePixel}, 4, 20, 30), 1.5},
	} {
		c.batch.Job.Rank = 2
		o, err := c.batch.Output(0)
		if err != nil {
			t.Fatal(err)
		}
		f, err := newFigure(o, nil, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if l := newPanelLayout(f); math.Abs(float64(l.width)/float64(l.height)-c.ratio) > 0.01 {
			t.Errorf("%s: a panel is %d by %d, want a ratio of %v", name, l.width, l.height, c.ratio)
		}
	}
}

func TestFirstRowOfAPictureIsAtItsTop(t *testing.T) {
	b := realBatch(schema.Convolve, schema.Params{Kernel: &schema.Array{DType: schema.Float64, Shape: []int{1, 1}}}, 10, 10)
	b.Job.Rank = 2
	panel := image.Rect(leftMargin, topMargin, leftMargin+maxPictureHeight, topMargin+maxPictureHeight)
	found := findPeakPixels(t, b, 0, panel, func(r, g, _ uint32) bool { return r > 240 && g > 240 })
	if found.Min != panel.Min || found.Size() != panel.Size().Div(10) {
		t.Errorf("the first element is at %v in %v", found, panel)
	}
}
