package recording

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func fileText(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// sawtooth returns the samples of testdata/flac/generate.py, as soundfile reads them.
func sawtooth(channels, samples, bits int) (x []complex128) {
	step := 1 << bits / 256
	for channel := range channels {
		for i := range samples {
			value := (i/8+3*channel)%256*step + i/64%step - 1<<(bits-1)
			x = append(x, complex(math.Ldexp(float64(value), 1-bits), 0))
		}
	}
	return x
}

func TestFLACAgreesWithSoundfile(t *testing.T) {
	for _, c := range []struct {
		file                    string
		channels, samples, bits int
		rate                    float64
	}{
		{"mono8.flac", 1, 4200, 8, 24000},
		{"stereo16.flac", 2, 4200, 16, 44100},
		{"three24.flac", 3, 300, 24, 176400},
	} {
		r := mustOpen(t, filepath.Join("testdata/flac", c.file), Options{})
		if !slices.Equal(r.Array.Shape, []int{c.channels, c.samples}) || r.Rate != c.rate || r.Notes != nil {
			t.Errorf("%s: shape %v at %v Hz, with the notes %q", c.file, r.Array.Shape, r.Rate, r.Notes)
		}
		if !slices.Equal(values(t, r), sawtooth(c.channels, c.samples, c.bits)) {
			t.Errorf("%s: the samples differ from the formula", c.file)
		}
	}
}

// The offsets of two fields in a file's first metadata block.
const flacLength, flacChecksum = 22, 26

func overwritten(file string, offset int, with string) string {
	return file[:offset] + with + file[offset+len(with):]
}

func TestFLACWithTagsOrNoLength(t *testing.T) {
	plain := fileText(t, "testdata/flac/stereo16.flac")
	for _, c := range []struct{ name, file, note string }{
		{"ID3v2", "ID3\x03\x00\x00\x00\x00\x00\x02ab" + plain, ""},
		{"ID3v1", plain + "TAG" + strings.Repeat(" ", 125), "what follows its 4200 samples"},
		{"written to a pipe", overwritten(plain, flacLength, strings.Repeat("\x00", 20)), ""},
	} {
		r := openBytes(t, "x.flac", c.file, Options{})
		if !slices.Equal(values(t, r), sawtooth(2, 4200, 16)) || !strings.Contains(fmt.Sprint(r.Notes), c.note) {
			t.Errorf("%s: other samples, or the notes %q", c.name, r.Notes)
		}
	}
}

func TestDamagedFLACIsRefused(t *testing.T) {
	plain := fileText(t, "testdata/flac/mono8.flac")
	path := filepath.Join(t.TempDir(), "x.flac")
	refuse := func(file, words string) {
		t.Helper()
		files{"x.flac": file}.write(t, filepath.Dir(path))
		_, err := Open(t.Context(), path, Options{})
		wantError(t, err, words)
	}
	for size := range len(plain) {
		refuse(plain[:size], "cut short")
	}
	refuse(overwritten(plain, 400, "??"), "damaged")
	refuse(overwritten(plain, flacChecksum, "??"), "MD5")
	refuse(overwritten(plain, flacLength, "\xff\xff\xff\xff"), "only 4200 of the 4294967295 samples")
	refuse(overwritten(plain, flacLength, strings.Repeat("\x00", 20))[:len(plain)-3], "after 4096 samples")
	refuse("OggS"+plain, "an Ogg file")
}
