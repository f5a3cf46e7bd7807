package recording

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/cmplx"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/testing/samples"
	"github.com/fftq/fftq/schema"
)

// A sample is a file that another program wrote, with what NumPy reads from it.
type sample struct {
	File              string
	Channels, Samples int
	Complex           bool
	Rate              float64 `json:"sample_rate"`
	HeaderRate        float64 `json:"header_rate"`
	Center            float64 `json:"center_frequency"`
	First             []json.RawMessage
	RMS               []float64
	Flags             []string
	Flagged, Refuse   string
}

func TestSampleFiles(t *testing.T) {
	for _, s := range samples.Expected[sample](t) {
		t.Run(s.File, s.check)
	}
}

func (s sample) check(t *testing.T) {
	path := samples.Path(t, s.File)
	r, err := Open(t.Context(), path, Options{})
	switch {
	case s.Refuse != "":
		for cause, words := range map[string]string{
			"truncated": "17640 bytes, and 944", "unsupported codec": "mu-law", "inconsistent": "4 bytes for 3 channels",
			"a scalar": "scalar", "non-numeric": "Python objects", "no .sigmf-data": "no data file", "time column": "row",
		} {
			if strings.HasPrefix(s.Refuse, cause) {
				wantError(t, err, words)
				return
			}
		}
		t.Fatalf("no words are listed for %q; got %v", s.Refuse, err)
	case err == nil:
		s.compare(t, r, 0)
	case s.Flags == nil || !strings.Contains(err.Error(), "--"):
		t.Fatal(err)
	}
	s.compare(t, mustOpen(t, strings.Replace(path, ".sigmf-meta", ".sigmf-data", 1), optionsOf(t, s.Flags)), 0)
}

// compare returns the samples. slack is how far the first ones may be from those listed.
func (s sample) compare(t *testing.T, r *Recording, slack float64) []complex128 {
	x := values(t, r)
	if s.Flagged != "" {
		if !slices.ContainsFunc(x, cmplx.IsNaN) {
			t.Errorf("no NaN in %v", x)
		}
		return x
	}
	shape, rate := r.Array.Shape, cmp.Or(s.Rate, s.HeaderRate)
	if shape[len(shape)-1] != s.Samples || len(x) != s.Channels*s.Samples || r.Array.DType.IsComplex() != s.Complex ||
		math.Abs(r.Rate-rate) > 1e-6*rate || r.Center != s.Center {
		t.Fatalf("got %d of %+v, rate %v, centre %v; want %+v", len(x), r.Array, r.Rate, r.Center, s)
	}
	for i, text := range s.First {
		var want [2]float64
		if json.Unmarshal(text, &want) != nil && json.Unmarshal(text, &want[0]) != nil {
			t.Fatalf("cannot read %s", text)
		}
		if cmplx.Abs(x[i]-complex(want[0], want[1])) > slack+1e-12*cmplx.Abs(x[i]) {
			t.Errorf("sample %d is %v, want %v", i, x[i], want)
		}
	}
	for c, want := range s.RMS {
		sum := 0.0
		for _, v := range x[c*s.Samples:][:s.Samples] {
			sum += real(v * cmplx.Conj(v))
		}
		if got := math.Sqrt(sum / float64(s.Samples)); math.Abs(got-want) > 1e-9*want {
			t.Errorf("channel %d has the RMS %v, want %v", c, got, want)
		}
	}
	return x
}

// readAll reads and closes r, and checks its size and extent.
func readAll(t testing.TB, r *Recording) []byte {
	t.Helper()
	data, err := io.ReadAll(r)
	if err := errors.Join(err, r.Close()); err != nil {
		t.Fatal(err)
	}
	want := r.Array.DType.Size()
	for _, n := range r.Array.Shape {
		want *= n
	}
	if len(data) != want {
		t.Fatalf("%d bytes for %+v", len(data), r.Array)
	}
	if e := r.Extent; e != nil {
		if file, err := os.ReadFile(e.Path); err != nil || !slices.Equal(file[e.Offset:][:want], data) {
			t.Fatalf("%+v does not hold the samples (error %v)", e, err)
		}
	}
	return data
}

// values decodes the samples, and applies their offset and scale.
func values(t testing.TB, r *Recording) (x []complex128) {
	t.Helper()
	a, part := r.Array, r.Array.DType.Part()
	number := func(p []byte) float64 {
		// Put the number in the high bytes, so that shifting it down extends its sign.
		var top [8]byte
		copy(top[8-len(p):], p)
		shift := 8 * (8 - len(p))
		bits := binary.LittleEndian.Uint64(top[:])
		v := float64(int64(bits) >> shift)
		switch {
		case part == schema.Float32:
			return float64(math.Float32frombits(uint32(bits >> 32)))
		case part == schema.Float64:
			return math.Float64frombits(bits)
		case part[0] == 'u':
			v = float64(bits >> shift)
		}
		if a.Scale == 0 {
			return v
		}
		return (v - a.Offset) * a.Scale
	}
	for p := range slices.Chunk(readAll(t, r), a.DType.Size()) {
		im := 0.0
		if a.DType.IsComplex() {
			im = number(p[part.Size():])
		}
		x = append(x, complex(number(p[:part.Size()]), im))
	}
	return x
}
