package recording

import (
	"io"
	"testing"
)

func TestStretch(t *testing.T) {
	enterExamples(t)
	for _, c := range []struct {
		name   string
		want   string
		extent int64 // its offset; 0 if there is none
	}{
		{"x.cu8", "bBcC", 2},
		{"stereo.wav", "bcef", 0},
		{"packed.npz", "bcef", 0},
	} {
		r := mustOpen(t, c.name, Options{Start: Time{Samples: 1}, Duration: Time{Seconds: 0.2}, Rate: new(10.0)})
		if got := string(readAll(t, r)); got != c.want || r.FirstSample != 1 {
			t.Errorf("%s gives %q from sample %d, want %q", c.name, got, r.FirstSample, c.want)
		}
		if (r.Extent != nil) != (c.extent != 0) || r.Extent != nil && r.Extent.Offset != c.extent {
			t.Errorf("%s has the extent %+v, want the offset %d", c.name, r.Extent, c.extent)
		}
	}
}

func TestRewind(t *testing.T) {
	enterExamples(t)
	for _, name := range []string{"x.cu8", "stereo.wav", "rifx.wav", "packed.npz"} {
		want := string(readAll(t, mustOpen(t, name, Options{Length: 2})))
		r := mustOpen(t, name, Options{Length: 2})
		if _, err := io.ReadFull(r, make([]byte, 3)); err != nil {
			t.Fatal(err)
		}
		if err := r.Rewind(); err != nil {
			t.Fatal(err)
		}
		if got := string(readAll(t, r)); got != want {
			t.Errorf("%s gives %q again, want %q", name, got, want)
		}
	}
}
