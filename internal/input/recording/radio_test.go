package recording

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/fftq/fftq/internal/input/npy"
)

// openBytes opens a file with that name and contents.
func openBytes(t *testing.T, name, data string, o Options) *Recording {
	t.Helper()
	t.Chdir(t.TempDir())
	files{name: data}.write(t, ".")
	return mustOpen(t, name, o)
}

func wantNote(t *testing.T, notes []string, words string) {
	t.Helper()
	all := strings.Join(notes, "\n")
	if !strings.Contains(all, words) || (words == "" && all != "") {
		t.Errorf("got the notes %q, want %q", notes, words)
	}
}

func TestTuningInNames(t *testing.T) {
	for name, want := range map[string]tuning{
		"g001_433.92M_250k.cu8":                                  {250e3, 433.92e6},
		"868.3M_1024k.cs16":                                      {1024e3, 868.3e6},
		"gqrx_20240102_030405_100000000_1800000_fc.raw":          {1.8e6, 100e6},
		"name-f4.339200e+08-s2.048000e+06-t20240102030405.cfile": {2.048e6, 433.92e6},
		"SDRSharp_20240102_030405Z_137100000Hz_IQ.wav":           {0, 137.1e6},
		"SDRSharp_20140102_030405Z_137100kHz_IQ (1).wav":         {0, 137.1e6},
		"HDSDR_20240102_030405Z_7100kHz_RF.wav":                  {0, 7.1e6},
		"baseband_137100000Hz_03-04-05_02-01-2024.wav":           {0, 137.1e6},
		"20240102T030405Z_7100000_iq.wav":                        {0, 7.1e6},
		"SDRSharp_20240102_030405Z_137100000Hz_AF.wav":           {},
		"audio_137100000Hz_03-04-05_02-01-2024.wav":              {},
		"gqrx_20240102_030405_100000000.wav":                     {},
		"g001_433.92M_250k (1).cf32":                             {250e3, 433.92e6},
		"speaker_1M_48k.wav":                                     {},
		"tone_1kHz.wav":                                          {},
		"noise_10k.cf32":                                         {},
		"g001_433.92M_250k/plain.cu8":                            {},
		"RTL-SDR-20240102_030405-433_92MHz-2_4MSps-2MHz.complex": {},
	} {
		if got, isRadio := tuningInName(name, formatOf(name)); got != want || isRadio != (want != tuning{}) {
			t.Errorf("%s gives %v, want %v", name, got, want)
		}
	}
}

// chunk returns a WAV's chunk, with its padding.
func chunk(name, body string) string {
	return name + le(uint32(len(body))) + body + strings.Repeat("\x00", len(body)%2)
}

// wavOf returns a WAV of integer samples at 8 kHz, with these chunks after its format.
func wavOf(channels, sampleBytes uint16, chunks ...string) string {
	body := "WAVE" + chunk("fmt ", le(uint16(1), channels, uint32(8000), uint32(0), channels*sampleBytes, 8*sampleBytes)) + strings.Join(chunks, "")
	return "RIFF" + le(uint32(len(body))) + body
}

func TestFlagsWinOverContentsAndContentsOverTheName(t *testing.T) {
	samples := chunk("data", le(int16(16384), int16(-8192)))
	auxi := chunk("auxi", strings.Repeat("\x01", 32)+le(uint32(7e6)))
	xml := chunk("auxi", le(utf16.Encode([]rune(`<?xml version="1.0"?><Definition RadioCenterFreq="14200000"/>`))))
	const named = "SDRSharp_20240102_030405Z_5000Hz_IQ.wav"
	for _, c := range []struct {
		name, data string
		o          Options
		isComplex  bool
		want       tuning
		note       string
	}{
		{named, wavOf(2, 2, samples), Options{}, true, tuning{8000, 5000}, "a centre frequency of 5000 Hz from its name"},
		{named, wavOf(2, 2, auxi, samples), Options{}, true, tuning{8000, 7e6}, "7000000 Hz from its contents, though its name says 5000 Hz"},
		{named, wavOf(2, 2, auxi, samples), Options{Center: new(9.0)}, true, tuning{8000, 9}, "9 Hz from --fc, in place of the file's 7000000 Hz"},
		{named, wavOf(2, 2, auxi, samples), Options{IQ: new(false)}, false, tuning{8000, 0}, ""},
		{named, wavOf(1, 2, samples), Options{}, false, tuning{8000, 0}, ""},
		{"x.wav", wavOf(2, 2, samples, auxi), Options{}, true, tuning{8000, 7e6}, "7000000 Hz from its auxi chunk"},
		{"x.wav", wavOf(2, 2, xml, samples), Options{}, true, tuning{8000, 14.2e6}, "--no-iq"},
		{"x.wav", wavOf(2, 2, samples), Options{Center: new(9.0)}, false, tuning{8000, 9}, "give --iq"},
		{"x.wav", wavOf(2, 2, samples), Options{IQ: new(true)}, true, tuning{8000, 0}, ""},
		{"HDSDR_20240102_030405Z_7100kHz_AF.wav", wavOf(2, 2, auxi, samples), Options{}, false, tuning{8000, 0}, ""},
		{"g1_5M_2k.cu8", "ab", Options{Rate: new(3e3)}, true, tuning{3e3, 5e6}, "3000 Hz from --fs, in place of the file's 2000 Hz"},
	} {
		r := openBytes(t, c.name, c.data, c.o)
		if got := (tuning{r.Rate, r.Center}); got != c.want || r.Array.DType.IsComplex() != c.isComplex || r.IQ != c.isComplex {
			t.Errorf("%s with %+v: got %s and %v, want %v", c.name, c.o, r.Array.DType, got, c.want)
		}
		wantNote(t, r.Notes, c.note)
		r.Close()
	}
}

func TestPortaPackSettingsLieBesideTheCapture(t *testing.T) {
	t.Chdir(t.TempDir())
	files{"BBD_0001.C16": "abcd", "BBD_0001.TXT": "sample_rate=500000\r\ncenter_frequency=433920000\r\n"}.write(t, ".")
	r := mustOpen(t, "BBD_0001.C16", Options{})
	defer r.Close()
	if r.Rate != 500e3 || r.Center != 433.92e6 {
		t.Errorf("got %v and %v", r.Rate, r.Center)
	}
	wantNote(t, r.Notes, `from "BBD_0001.TXT"`)
}

func TestIQPairsChannelsOfEveryTypeAndLayout(t *testing.T) {
	planar := string(npy.Header("float32", []int{2, 2})) + le([]float32{0.5, -0.5, -0.25, 0.125})
	one := []complex128{0.5 - 0.25i, -0.5 + 0.125i}
	for _, c := range []struct {
		name, data string
		o          Options
		form       string
		want       []complex128
	}{
		{"x.wav", wavOf(2, 3, chunk("data", "\x00\x00\x40\x00\x00\xe0\x00\x00\xc0\x00\x00\x10")), Options{}, "complex64[1 2]", one},
		{"x.wav", wavOf(2, 5, chunk("data", "\x00\x00\x00\x00\x40\x00\x00\x00\x00\xe0")), Options{}, "complex128[1 1]", one[:1]},
		{"x.wav", wavOf(4, 1, chunk("data", "\xc0\x60\x80\x80\x40\x90\x00\x80")), Options{}, "cuint8[2 2]", slices.Concat(one, []complex128{0, -1})},
		{"x.npy", planar, Options{}, "complex64[1 2]", one},
		{"x.npz", npz(zip.Deflate, "x", planar), Options{}, "complex64[1 2]", one},
		{"x.npz", npz(zip.Deflate, "x", planar), Options{Axis: new(0)}, "complex64[1 2]", []complex128{0.5 - 0.5i, -0.25 + 0.125i}},
		{"x.npy", string(npy.Header("int64", []int{2, 1})) + le(int64(-3), int64(4)), Options{}, "complex128[1 1]", []complex128{-3 + 4i}},
		{"x.npy", string(npy.Header("float32", []int{3, 2})) + le([]float32{1, 2, 3, 4, 5, 6}), Options{}, "complex64[1 3]", []complex128{1 + 2i, 3 + 4i, 5 + 6i}},
		{"x.s8", "\x40\xe0\xc0\x10\x40\xe0\xc0\x10", Options{Shape: []int{-1, 2}}, "cint8[1 4]", slices.Concat(one, one)},
		{"x.csv", "a,b\n0.5,-0.25\n-0.5,0.125\n", Options{}, "complex128[1 2]", one},
		{"x.s8", "\x40\xe0\xc0\x10", Options{Shape: []int{2, -1}, Order: "F"}, "cint8[1 2]", one},
	} {
		c.o.IQ = new(true)
		r := openBytes(t, c.name, c.data, c.o)
		form := fmt.Sprintf("%s%v", r.Array.DType, r.Array.Shape)
		if got := values(t, r); form != c.form || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %s %v, want %s %v", c.name, form, got, c.form, c.want)
		}
	}
}

func TestIQRefusesWhatItCannotPair(t *testing.T) {
	vector := fileText(t, "../mat/testdata/struct.mat")
	t.Chdir(t.TempDir())
	for name, c := range map[string]struct{ data, words string }{
		"x.s8":     {"abcd", "--shape 2,-1 --order F"},
		"x.csv":    {"a,b,c\n1,5,2\n0,1,7\n", "--columns"},
		"tall.npy": {bytesNpy(strings.Repeat("abcd", 6), 6, 4), "--axis 0"},
		"flat.npy": {bytesNpy("abcd", 4), "x[..., 0::2] + 1j*x[..., 1::2]"},
		"two.npz":  {npz(zip.Store, "I", bytesNpy("abc", 3), "Q", bytesNpy("def", 3)), "I + 1j*Q"},
		"x.mat":    {vector, "complex(I, Q)"},
	} {
		files{name: c.data}.write(t, ".")
		_, err := Open(t.Context(), name, Options{IQ: new(true)})
		wantError(t, err, c.words)
	}
}

func TestAFoldersNameSaysNothingOfItsFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "HDSDR_7100kHz_AF")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	const name = "HDSDR_20240102_030405Z_7100kHz_RF.wav"
	files{name: wavOf(2, 2, chunk("data", "abcd"))}.write(t, dir)
	r := mustOpen(t, filepath.Join(dir, name), Options{})
	defer r.Close()
	if !r.IQ || r.Center != 7.1e6 {
		t.Errorf("got %s at %v Hz", r.Array.DType, r.Center)
	}
}

func TestTwoRealChannelsWithACentreGetAHint(t *testing.T) {
	t.Chdir(t.TempDir())
	files{"x.sigmf-meta": meta(`"core:datatype": "ri8", "core:num_channels": 2`, `{"core:frequency": 5}`), "x.sigmf-data": "abcd"}.write(t, ".")
	r := mustOpen(t, "x.sigmf-meta", Options{})
	defer r.Close()
	wantNote(t, r.Notes, "give --iq")
}
