package npy

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"math/cmplx"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/testing/samples"
)

// A sample is a file that another program wrote, with what NumPy reads from it.
type sample struct {
	File              string
	Channels, Samples int
	First             []json.RawMessage
	RMS               []float64
	Flagged, Refuse   string
}

func TestSampleFiles(t *testing.T) {
	for _, s := range samples.Expected[sample](t) {
		if strings.HasPrefix(s.File, "npy/") {
			t.Run(s.File, s.check)
		}
	}
}

func (s sample) check(t *testing.T) {
	b, err := os.ReadFile(samples.Path(t, s.File))
	if err != nil {
		t.Fatal(err)
	}
	if s.Refuse != "" || strings.HasSuffix(s.File, ".npz") {
		if _, err := open(b); err == nil {
			t.Fatal("not refused")
		}
		return
	}
	r := mustOpen(t, b)
	x := values(t, r)
	if s.Flagged != "" {
		if !slices.ContainsFunc(x, cmplx.IsNaN) || !slices.ContainsFunc(x, cmplx.IsInf) {
			t.Errorf("got %v, want NaN and Inf kept", x)
		}
		return
	}
	if r.info.Shape[len(r.info.Shape)-1] != s.Samples || len(x) != s.Channels*s.Samples {
		t.Fatalf("got shape %v and %d samples, want %d channels of %d", r.info.Shape, len(x), s.Channels, s.Samples)
	}
	for i, raw := range s.First {
		var want [2]float64
		if json.Unmarshal(raw, &want) != nil && json.Unmarshal(raw, &want[0]) != nil {
			t.Fatalf("%s is not a sample", raw)
		}
		if x[i] != complex(want[0], want[1]) {
			t.Errorf("sample %d is %v, want %v", i, x[i], want)
		}
	}
	for c, want := range s.RMS {
		var norm float64
		for _, v := range x[c*s.Samples:][:s.Samples] {
			norm = math.Hypot(norm, cmplx.Abs(v))
		}
		if got := norm / math.Sqrt(float64(s.Samples)); math.Abs(got-want) > 1e-9*want {
			t.Errorf("channel %d has RMS %v, want %v", c, got, want)
		}
	}
}

func values(t *testing.T, r *opened) []complex128 {
	switch r.info.DType {
	case "int8":
		return decode(t, r, func(v int8) complex128 { return complex(float64(v), 0) })
	case "int16":
		return decode(t, r, func(v int16) complex128 { return complex(float64(v), 0) })
	case "float64":
		return decode(t, r, func(v float64) complex128 { return complex(v, 0) })
	case "complex64":
		return decode(t, r, func(v complex64) complex128 { return complex128(v) })
	case "complex128":
		return decode(t, r, func(v complex128) complex128 { return v })
	}
	t.Fatalf("this test cannot decode %s", r.info.DType)
	return nil
}

func decode[T any](t *testing.T, r *opened, widen func(T) complex128) []complex128 {
	data, err := io.ReadAll(r.samples)
	if err != nil {
		t.Fatal(err)
	}
	var x []complex128
	for rest := bytes.NewReader(data); rest.Len() > 0; {
		var v T
		if err := binary.Read(rest, binary.LittleEndian, &v); err != nil {
			t.Fatal(err)
		}
		x = append(x, widen(v))
	}
	return x
}
