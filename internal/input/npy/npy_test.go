package npy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/fftq/fftq/internal/input/strided"
)

// file returns a .npy file with the given header text and samples.
func file(version byte, text string, data []byte) []byte {
	b := append([]byte(magic), version, 0)
	if version == 1 {
		b = binary.LittleEndian.AppendUint16(b, uint16(len(text)))
	} else {
		b = binary.LittleEndian.AppendUint32(b, uint32(len(text)))
	}
	return append(append(b, text...), data...)
}

func dict(descr string, fortran bool, shape ...int) string {
	order, tuple := "False", ""
	if fortran {
		order = "True"
	}
	for _, d := range shape {
		tuple += fmt.Sprintf("%d, ", d)
	}
	return fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, order, tuple)
}

// An opened file has been parsed, and its samples are ready to stream.
type opened struct {
	info    *Info
	samples io.Reader
}

func open(b []byte) (*opened, error) { return openWithSize(b, len(b)) }

func openWithSize(b []byte, size int) (*opened, error) {
	f := bytes.NewReader(b)
	info, err := Parse(f, int64(size))
	if err != nil {
		return nil, err
	}
	stored := strided.NewReader(context.Background(), f, info.Start, info.Axes, info.Size)
	return &opened{info: info, samples: info.Convert.Reader(stored, strided.Count(info.Axes), info.Size)}, nil
}

func mustOpen(t testing.TB, b []byte) *opened {
	t.Helper()
	r, err := open(b)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// naive computes the samples that a file should give, one sample at a time.
func naive(data []byte, f format, fortran bool, shape []int) []byte {
	var out []byte
	for i := range len(data) / f.size {
		at := i
		if fortran {
			at = 0
			for rest, a := i, len(shape)-1; a >= 0; a-- {
				at = at*shape[a] + rest%shape[a]
				rest /= shape[a]
			}
		}
		x := slices.Clone(data[at*f.size:][:f.size])
		if f.bigEndian {
			slices.Reverse(x)
			if strings.HasPrefix(f.name, "complex") {
				x = slices.Concat(x[f.size/2:], x[:f.size/2])
			}
		}
		if f.name == "bool" && x[0] != 0 {
			x[0] = 1
		}
		if f.name == "float16" {
			x = binary.LittleEndian.AppendUint32(nil, naiveFloat16(binary.LittleEndian.Uint16(x)))
		}
		out = append(out, x...)
	}
	return out
}

func naiveFloat16(h uint16) uint32 {
	sign, exp, frac := uint32(h>>15)<<31, int(h>>10&31), uint32(h&1023)
	switch {
	case exp == 31 && frac == 0:
		return sign | 0x7f800000
	case exp == 31:
		return sign | 0x7fc00000 | frac<<13
	case exp == 0:
		return sign | math.Float32bits(float32(math.Ldexp(float64(frac), -24)))
	}
	return sign | math.Float32bits(float32(math.Ldexp(float64(1024+frac), exp-25)))
}

func TestReadMatchesNaive(t *testing.T) {
	for seed := range uint64(1500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		f := formats()[rng.IntN(len(formats()))]
		descr := "<" + f.code
		f.bigEndian = rng.IntN(2) == 0
		if f.bigEndian {
			descr = ">" + f.code
		}
		shape, count := make([]int, 1+rng.IntN(5)), 1
		for i := range shape {
			shape[i] = 1 + rng.IntN(5)
			if count < 40 && rng.IntN(8) == 0 {
				shape[i] = rng.IntN(2) * rng.IntN(700)
			}
			count *= shape[i]
		}
		data := make([]byte, count*f.size)
		for i := range data {
			data[i] = byte(rng.Uint32())
		}
		fortran := rng.IntN(4) > 0

		r := mustOpen(t, append(file(byte(1+rng.IntN(3)), dict(descr, fortran, shape...), data), "tail"...))
		var got bytes.Buffer
		_, err := io.CopyBuffer(struct{ io.Writer }{&got}, r.samples, make([]byte, 1+rng.IntN(300)))
		if err != nil || !slices.Equal(r.info.Shape, shape) || !bytes.Equal(got.Bytes(), naive(data, f, fortran, shape)) {
			t.Fatalf("seed %d: %s %v, fortran %v: wrong samples or shape %v (error %v)", seed, descr, shape, fortran, r.info.Shape, err)
		}
	}
}

func TestHeaderDialects(t *testing.T) {
	data := []byte{1, 2, 3, 4, 5, 6}
	for _, text := range []string{
		"{'descr': '|u1', 'fortran_order': False, 'shape': (2L, 3L), }  \n",
		"{u'descr': u'|b1', u'fortran_order': False, u'shape': (2, 3)}",
		`{"shape":(2,3,),"fortran_order":False,"descr":"u1"}`,
	} {
		if r := mustOpen(t, file(1, text, data)); r.info.DType != "uint8" || !slices.Equal(r.info.Shape, []int{2, 3}) {
			t.Errorf("%s: got %s %v", text, r.info.DType, r.info.Shape)
		}
	}
	if err := iotest.TestReader(mustOpen(t, file(1, dict("<u2", false, 3), data)).samples, data); err != nil {
		t.Error(err)
	}
}

type refusal struct {
	want string
	file []byte
}

func refusals() []refusal {
	typed := func(descr string) []byte { return file(1, dict(descr, false, 1), make([]byte, 64)) }
	return []refusal{
		{"empty", nil},
		{"not a .npy file", []byte("time,volts\n0,1\n")},
		{".npz", []byte("PK\x03\x04")},
		{"format 4.0", file(4, dict("<f4", false, 0), nil)},
		{"claims 4294967295 bytes", []byte(magic + "\x02\x00\xff\xff\xff\xff")},
		{"astype('float64')", typed("<f16")},
		{"astype('complex128')", typed("<c32")},
		{"Python objects", typed("|O")},
		{"strings", typed("<U3")},
		{"dates", typed("<M8[ns]")},
		{"unknown type", typed("")},
		{"structured", file(1, "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (0,)}", nil)},
		{"scalar", file(1, dict("<f4", false), make([]byte, 4))},
		{"has 7 bytes of samples; shape [2] of float32 needs 8", file(1, dict("<f4", false, 2), make([]byte, 7))},
		{"larger than any file", file(1, dict("<f4", false, 1<<30, 1<<30, 16), nil)},
		{"larger than any file", file(1, dict("<f4", false, 0, 1<<30, 1<<30, 16), nil)},
		{"length of an axis", file(1, dict("<f4", false, -1), nil)},
		{"too many axes", file(1, dict("<f4", false, make([]int, maxAxes+1)...), nil)},
		{`lacks the key "shape"`, file(1, "{'descr': '<f4', 'fortran_order': False}", nil)},
		{`key "rate"`, file(1, "{'rate': 1}", nil)},
		{"the end", file(1, dict("<f4", false, 0)+"x", nil)},
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals() {
		if _, err := open(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got error %v, want one with %q", c.file, err, c.want)
		}
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	for version := byte(1); version <= 3; version++ {
		whole := file(version, dict("<f4", false, 2, 3), make([]byte, 24))
		for n := 1; n < len(whole); n++ {
			if _, err := open(whole[:n]); err == nil || !strings.Contains(err.Error(), "cut short") {
				t.Errorf("format %d, cut to %d bytes: got error %v", version, n, err)
			}
		}
	}
}

func TestShrinkingFileIsAnError(t *testing.T) {
	for _, text := range []string{dict("<f4", false, 2, 3), dict(">f4", false, 2, 3), dict("<f4", true, 2, 3)} {
		whole := file(1, text, make([]byte, 24))
		r, err := openWithSize(whole[:len(whole)-4], len(whole))
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if _, err := io.ReadAll(r.samples); err == nil || errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s: got error %v, want one that is no end of file", text, err)
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, c := range refusals() {
		f.Add(c.file)
	}
	f.Add(file(1, dict(">c8", true, 2, 3, 2), make([]byte, 96)))
	f.Add(file(2, dict("<f2", false, 5), make([]byte, 10)))
	f.Fuzz(func(t *testing.T, b []byte) {
		r, err := open(b)
		if err != nil {
			return
		}
		got, err := io.ReadAll(r.samples)
		text, _, _ := readHeader(bytes.NewReader(b), int64(len(b)))
		h, _ := parseHeader(text)
		stored, _ := parseFormat(h.descr)
		count, _ := countSamples(h.shape)
		want := naive(b[r.info.Start:][:int(count)*r.info.Size], stored, h.fortran, r.info.Shape)
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %x (error %v), want %x", got, err, want)
		}
		if again := mustOpen(t, append(Header(r.info.DType, r.info.Shape), got...)); int(count)*again.info.Size != len(got) {
			t.Fatalf("%s %v came as %d bytes, want %d", r.info.DType, r.info.Shape, len(got), int(count)*again.info.Size)
		}
	})
}
