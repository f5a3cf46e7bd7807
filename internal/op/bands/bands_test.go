package bands_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/input/npy"
	"github.com/fftq/fftq/internal/op/bands"
	"github.com/fftq/fftq/internal/testing/samples"
)

func layOut(text string, spectrum bands.Spectrum) (*bands.Bank, error) {
	spec, err := bands.Parse(text)
	if err != nil {
		return nil, err
	}
	return spec.In(spectrum)
}

func bankOf(t *testing.T, text string, spectrum bands.Spectrum) *bands.Bank {
	t.Helper()
	bank, err := layOut(text, spectrum)
	if err != nil {
		t.Fatal(err)
	}
	return bank
}

func within(tolerance float64) func(a, b float64) bool {
	return func(a, b float64) bool { return math.Abs(a-b) <= tolerance }
}

func TestMelBankIsLibrosas(t *testing.T) {
	archive, err := zip.OpenReader(samples.Path(t, "npy/mel_filters.npz"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	for _, count := range []int{80, 128} {
		file, err := fs.ReadFile(archive, fmt.Sprintf("mel_%d.npy", count))
		if err != nil {
			t.Fatal(err)
		}
		info, err := npy.Parse(bytes.NewReader(file), int64(len(file)))
		if err != nil {
			t.Fatal(err)
		}
		got := bankOf(t, fmt.Sprint("mel,", count), bands.Spectrum{Rate: 16000, Points: 400}).Weights()
		if want := device.AsDoubles(file[info.Start:], info.Size); !slices.EqualFunc(got, want, within(1e-8)) {
			t.Errorf("the bank of %d bands differs from the file's", count)
		}
	}
}

func TestMelBandsHaveUnitArea(t *testing.T) {
	spectrum := bands.Spectrum{Rate: 44100, Points: 1 << 14}
	for _, text := range []string{"mel,20", "mel,7,300,3.4k"} {
		for row := range slices.Chunk(bankOf(t, text, spectrum).Weights(), spectrum.Bins()) {
			var area float64
			for _, weight := range row {
				area += weight * spectrum.BinWidth()
			}
			if math.Abs(area-1) > 1e-3 {
				t.Errorf("%s has a band of area %v", text, area)
			}
		}
	}
}

func TestCentres(t *testing.T) {
	audio := bands.Spectrum{Rate: 48000, Points: 48000}
	for text, want := range map[string][]float64{
		"mel,3,0,800":       {200, 400, 600},
		"mel,1,1k,6.4k":     {2529.82},
		"octave,1,30,9000":  {31.623, 63.096, 125.89, 251.19, 501.19, 1000, 1995.26, 3981.07, 7943.28},
		"octave,3,800,1.3k": {794.33, 1000, 1258.93},
		"octave,2,900,1100": {841.40, 1188.50},
		"octave,1,8k,1M":    {7943.28, 15848.93},
		"20:200,100:2k":     {110, 1050},
	} {
		if got := bankOf(t, text, audio).Centres; !slices.EqualFunc(got, want, within(0.01)) {
			t.Errorf("%s has the centres %v, want %v", text, got, want)
		}
	}
}

func TestBinsAreSharedByTheirOverlap(t *testing.T) {
	for _, c := range []struct {
		text     string
		spectrum bands.Spectrum
		want     []float64
	}{
		{"0.25:2.25", bands.Spectrum{Rate: 8, Points: 8}, []float64{0.5, 1, 0.75, 0, 0}},
		{"3:4", bands.Spectrum{Rate: 8, Points: 8}, []float64{0, 0, 0, 0.5, 1}},
		{"98:99.75", bands.Spectrum{Rate: 4, Center: 100, Points: 4, TwoSided: true}, []float64{0.25, 0, 0.5, 1}},
	} {
		if got := bankOf(t, c.text, c.spectrum).Weights(); !slices.EqualFunc(got, c.want, within(1e-12)) {
			t.Errorf("%s in %+v has the weights %v, want %v", c.text, c.spectrum, got, c.want)
		}
	}
}

func TestBandsThatFillTheSpectrumHoldEveryBinOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		spectrum := bands.Spectrum{Rate: 1000, Center: float64(r.IntN(3)) * 1e6, Points: 1 + r.IntN(40), TwoSided: r.IntN(2) == 0}
		low, high := spectrum.Center, spectrum.Center+500
		if spectrum.TwoSided {
			low -= 500
		}
		middle := low + (high-low)*r.Float64()
		text := fmt.Sprintf("%v:%v,%v:%v", low, middle, middle, high)
		weights := bankOf(t, text, spectrum).Weights()
		for bin := range spectrum.Bins() {
			if sum := weights[bin] + weights[spectrum.Bins()+bin]; math.Abs(sum-1) > 1e-9 {
				t.Fatalf("%s in %+v holds %v of bin %d", text, spectrum, sum, bin)
			}
		}
	}
}

func TestTextsThatAreNoBands(t *testing.T) {
	for _, text := range []string{
		"", "mel", "mel,", "mel,0", "mel,-1", "mel,4097", "mel,2.5", "mel,8,100", "mel,8,200,100", "mel,8,-1,100", "mel,8,,100", "bark,8",
		"octave,3,1,2,3", "100", "200:100", "1:2,", ":100", "100:", "1:nan", "1:inf", strings.Repeat("1:2,", bands.MaxBands) + "1:2",
	} {
		if _, err := bands.Parse(text); err == nil || !strings.Contains(err.Error(), "use mel,N[,LO,HI]") {
			t.Errorf("%.40q gives %v", text, err)
		}
	}
}

func TestBandsThatDoNotFit(t *testing.T) {
	audio := bands.Spectrum{Rate: 16000, Points: 400}
	for _, c := range []struct {
		text     string
		spectrum bands.Spectrum
		want     string
	}{
		{"mel,8", bands.Spectrum{Rate: 16000, Points: 400, TwoSided: true}, "one-sided spectrum"},
		{"octave,3", bands.Spectrum{Rate: 16000, Points: 400, Center: 1e6}, "has a centre frequency"},
		{"mel,8,0,9k", audio, "reach 9000 Hz, and the spectrum ends at 8000 Hz"},
		{"100:9k", audio, "which has 0 to 8000 Hz"},
		{"-1:100", audio, "which has 0 to 8000 Hz"},
		{"octave,3,1,20", audio, "give a larger nperseg"},
		{"octave,4096", bands.Spectrum{Rate: 16000, Points: 1 << 30}, "at most 4096"},
	} {
		if _, err := layOut(c.text, c.spectrum); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in %+v gives %v, want %q", c.text, c.spectrum, err, c.want)
		}
	}
}
