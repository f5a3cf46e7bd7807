package recording

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/input/csv"
)

func TestOpen(t *testing.T) {
	enterExamples(t)
	for _, c := range []struct {
		name             string
		o                Options
		form, data, note string
		extent           bool
	}{
		{"cube.npy", Options{}, "uint8[2 3 2]", "abcdefghijkl", "", true},
		{"cube.npy", Options{Axis: new(0)}, "uint8[3 2 2]", "agbhcidjekfl", "", false},
		{"cube.npy", Options{Axis: new(-2), Length: 2}, "uint8[2 2 1 2]", "acbdgihj", "last 1 of the 3", false},
		{"odd.npz:name.NPY", Options{}, "uint8[3]", "abc", "", true},
		{"stored.npz", Options{}, "uint8[2 3 2]", "abcdefghijkl", `["a" "b:c"]`, true},
		{"stored.npz:b:c", Options{}, "uint8[3]", "xyz", "", true},
		{"packed.npz", Options{Length: 2}, "uint8[2 1 2]", "abde", "last 1", false},
		{"packed.npz", Options{Axis: new(0)}, "uint8[3 2]", "adbecf", "", false},
		{"x.cu8", Options{Offset: 2, Length: 2}, "cuint8[1 2 2]", "bBcCdDeE", "last 1", true},
		{"x.cu8", Options{Shape: []int{2, -1}, Order: "F"}, "cuint8[2 3]", "aAcCeEbBdDfF", "", false},
		{"x.cu8", Options{Shape: []int{2, 3}, Length: 2}, "cuint8[2 1 2]", "aAbBdDeE", "last 1", false},
		{"odd.SC8", Options{}, "cint8[1 1]", "aA", "ends within a sample", true},
		{"stereo.wav", Options{}, "uint8[2 3]", "abcdef", "", false},
		{"empty.wav", Options{}, "uint8[1 0]", "", "", true},
		{"ffmpeg.wav", Options{}, "uint8[2 3]", "abcdef", "ends within a sample", false},
		{"zero.wav", Options{}, "uint8[1 3]", "abc", "", true},
		{"sox.wav", Options{}, "int24[1 2]", "abcdef", "", true},
		{"arecord.wav", Options{}, "uint8[1 3]", "abc", "", true},
		{"rifx.wav", Options{}, "int24[1 2]", "cbafed", "", false},
		{"wide.wav", Options{}, "int64[2 1]", "\x00\x00abcdef\x00\x00ghijkl", "", false},
		{"two.sigmf-meta", Options{}, "cuint16[2 2]", "abcdefghijklmnop", "changes to 6 Hz", false},
		{"UP.SIGMF-DATA", Options{}, "int8[1 3]", "abc", "", true},
	} {
		r := mustOpen(t, c.name, c.o)
		form := fmt.Sprintf("%s%v", r.Array.DType, r.Array.Shape)
		data := readAll(t, r)
		notes := strings.Join(r.Notes, "\n")
		if form != c.form || string(data) != c.data || (r.Extent != nil) != c.extent ||
			!strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("got %s %q, notes %q, extent %v; want %+v", form, data, notes, r.Extent, c)
		}
	}
}

func TestRefusals(t *testing.T) {
	enterExamples(t)
	for _, c := range []struct {
		name  string
		o     Options
		words string
	}{
		{"-", Options{}, "needs --format"},
		{".", Options{}, "folder"},
		{"gone.wav", Options{}, "no such file"},
		{"x.bin", Options{}, "give --format"},
		{"x.bin", Options{Format: "mp3"}, `--format is "mp3"`},
		{"x.cu8", Options{Format: "wav"}, "not a WAV"},
		{"x.cu8", Options{Format: "npz"}, "not a .npz"},
		{"x.cu8", Options{Shape: []int{5}}, "needs 10"},
		{"x.cu8", Options{Shape: []int{5, -1}}, "multiple of 10"},
		{"x.cu8", Options{Shape: []int{-1, -1}}, "one may be -1"},
		{"x.cu8", Options{Shape: []int{1 << 40, 1 << 40}}, "larger than any file"},
		{"x.cu8", Options{Offset: 12}, "only 12 bytes"},
		{"x.cu8", Options{Order: "F"}, "needs --shape"},
		{"x.cu8", Options{Length: 7}, "only 6 samples"},
		{"x.cu8", Options{Table: csv.Options{TimeColumn: "1"}}, "--time-column is for tables"},
		{"empty.cu8", Options{}, "empty"},
		{"cube.npy", Options{Axis: new(3)}, "axes 0 to 2"},
		{"cube.npy", Options{Shape: []int{12}}, "--shape is for raw"},
		{"huge.npy", Options{}, "cut short"},
		{"stored.npz:z", Options{}, `holds ["a" "b:c"]`},
		{"sum.npz", Options{}, "checksum"},
		{"bomb.npz", Options{}, "claims 4000000000 bytes"},
		{"stereo.wav", Options{Axis: new(0)}, "--axis is for"},
		{"cut.wav", Options{}, "cut short"},
		{"none.wav", Options{}, "0 channels"},
		{"x.sigmf", Options{}, "no .sigmf-meta"},
		{"alone.sigmf-data", Options{}, "samples alone"},
		{"away.sigmf-meta", Options{}, "no folder"},
		{"many.sigmf-meta", Options{}, "core:num_channels"},
		{"order.sigmf-meta", Options{}, "_le or _be"},
	} {
		r, err := Open(t.Context(), c.name, c.o)
		if err == nil {
			_, err = io.ReadAll(r)
			r.Close()
		}
		wantError(t, err, c.words)
	}
}

func TestFileThatShrinksSaysSo(t *testing.T) {
	for _, o := range []Options{{}, {Axis: new(0)}} { // read as it lies, and reordered
		enterExamples(t)
		r := mustOpen(t, "cube.npy", o)
		if err := os.Truncate("cube.npy", int64(len(bytesNpy("abcde", 2, 3, 2)))); err != nil {
			t.Fatal(err)
		}
		_, err := io.ReadAll(r)
		wantError(t, err, "the file shrank while it was read")
	}
}

func TestLoad(t *testing.T) {
	enterExamples(t)
	if a, err := Load(t.Context(), "packed.npz", 6); err != nil || string(a.Array.Data) != "abcdef" {
		t.Errorf("got %+v, %v", a, err)
	}
	_, err := Load(t.Context(), "packed.npz", 5)
	wantError(t, err, "at most 5")
	_, err = Load(t.Context(), "stored.npz", 100)
	wantError(t, err, "choose one")
}

func TestStem(t *testing.T) {
	for name, want := range map[string]string{
		"d/a.sigmf-meta": "a", "433.92MHz.cu8": "433.92MHz", "m.npz:x/y": "m_x_y", "12:30.wav": "12:30", "-": "stdin",
	} {
		if got := Stem(name); got != want {
			t.Errorf("Stem(%q) is %q, want %q", name, got, want)
		}
	}
}
