package mat

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/sample"
)

func testFile(t testing.TB, name string) []byte {
	t.Helper()
	file, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func read(t *testing.T, file []byte, name string, w io.Writer) (*Info, error) {
	return Read(t.Context(), bytes.NewReader(file), int64(len(file)), name, w)
}

func mustRead(t *testing.T, file []byte, name string) (*Info, []byte) {
	t.Helper()
	var out bytes.Buffer
	info, err := read(t, file, name, &out)
	if err != nil {
		t.Fatalf("reading %q: %v", name, err)
	}
	return info, out.Bytes()
}

// checkRamp compares a variable with the formula of testdata/generate.py.
func checkRamp(t *testing.T, file []byte, name string, dtype sample.DType, shape ...int) *Info {
	t.Helper()
	info, out := mustRead(t, file, name)
	count := sample.Product(1, shape...)
	if info.DType != dtype || !slices.Equal(info.Shape, shape) || len(out) != count*dtype.Size() {
		t.Fatalf("%q: got %d bytes and %+v", name, len(out), *info)
	}
	array := sample.Array{DType: dtype, Data: out}
	for i := range count {
		want := complex(float64(7*i%101), 0)
		if !strings.HasPrefix(string(dtype), "uint") {
			want -= 50
		}
		if dtype.IsComplex() {
			want += complex(0, float64(i%13))
		}
		if array.At(i) != want {
			t.Fatalf("%q: element %d is %v, want %v", name, i, array.At(i), want)
		}
	}
	return info
}

func TestAgreesWithSciPy(t *testing.T) {
	for _, name := range []string{"plain.mat", "compressed.mat"} {
		t.Run(name, func(t *testing.T) {
			file := testFile(t, name)
			for dtype := range strings.FieldsSeq("int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128") {
				checkRamp(t, file, dtype, sample.DType(dtype), 3, 5)
			}
			checkRamp(t, file, "cube", sample.Float64, 2, 3, 4)
			checkRamp(t, file, "small", sample.Int16, 1, 2)
			info, out := mustRead(t, file, "logical")
			if info.DType != sample.Uint8 || !bytes.Equal(out, []byte{1, 0, 1}) {
				t.Errorf("the logical is %v of %s", out, info.DType)
			}
		})
	}
}

func TestLongComplexArray(t *testing.T) {
	info := checkRamp(t, testFile(t, "long.mat"), "", sample.Complex64, 40000, 1)
	notes := []string{`the sample rate, 2400000 Hz, is from the variable "Fs"`}
	if info.Name != "z" || info.Rate != 2.4e6 || info.Several || !slices.Equal(info.Notes, notes) {
		t.Errorf("got %+v", *info)
	}
}

func TestFieldOfAStruct(t *testing.T) {
	for _, name := range []string{"", "scope.channel.data"} {
		info := checkRamp(t, testFile(t, "struct.mat"), name, sample.Float32, 20, 1)
		if info.Name != "scope.channel.data" || info.Rate != 500 || info.Several {
			t.Errorf("with the name %q, got %+v", name, *info)
		}
	}
}

func TestStorageTypes(t *testing.T) {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		b := builder{order}
		unsigned := b.element(uint8Type, []uint8{0, 200})
		signed := b.element(int16Type, []int16{-300, 2})
		wide := b.element(int32Type, []int32{1<<24 + 1, -1})
		for _, c := range []struct {
			class class
			flags uint32
			parts []byte
			dtype sample.DType
			want  any
		}{
			{doubleClass, 0, b.element(doubleType, []float64{0.1, -2}), sample.Float64, []float64{0.1, -2}},
			{doubleClass, 0, unsigned, sample.Float64, []float64{0, 200}},
			{singleClass, 0, signed, sample.Float32, []float32{-300, 2}},
			{int64Class, 0, signed, sample.Int64, []int64{-300, 2}},
			{uint8Class, logicalFlag, unsigned, sample.Uint8, []uint8{0, 1}},
			{doubleClass, complexFlag, slices.Concat(unsigned, signed), sample.Complex128, []complex128{-300i, 200 + 2i}},
			{int16Class, complexFlag, slices.Concat(signed, unsigned), sample.Complex64, []complex64{-300, 2 + 200i}},
			{int32Class, complexFlag, slices.Concat(wide, signed), sample.Complex128, []complex128{1<<24 + 1 - 300i, -1 + 2i}},
		} {
			matrix := b.matrix("x", c.class, c.flags, []int32{2, 1}, c.parts)
			for _, variable := range [][]byte{matrix, b.compress(matrix), b.compress(b.oneField("s", matrix))} {
				info, out := mustRead(t, b.file(variable), "")
				if info.DType != c.dtype || !bytes.Equal(out, pack(binary.LittleEndian, c.want)) {
					t.Errorf("%v: got % x of %s, want %v of %s", order, out, info.DType, c.want, c.dtype)
				}
			}
		}
	}
}

func TestChoiceAndRate(t *testing.T) {
	b := builder{binary.LittleEndian}
	x := b.row("x", 1, 2, 3)
	for _, c := range []struct {
		file    []byte
		rate    float64
		several bool
		note    string
	}{
		{b.file(b.row("gain", 2), x), 0, false, ""},
		{b.file(b.row("a", 1, 2), x, b.row("b", 1, 2, 3)), 0, true, `"x", and not "a", "b"; FILE.mat:NAME chooses`},
		{b.file(b.row("x", 1, 2), x), 0, false, ""},
		{b.file(x, b.row("", 1, 2, 3, 4)), 0, false, ""},
		{b.file(x, b.matrix("s", structClass, 0, []int32{1, 1})), 0, false, `not looking into "s"`},
		{b.file(b.row("t", 0, 1, 2, 3), x, b.row("fs", 8)), 8, true, `"x", and not "t"`},
		{b.file(x, b.row("SRATE", 0.5)), 0.5, false, `0.5 Hz, is from the variable "SRATE"`},
		{b.file(b.row("fs", 8), x, b.row("sr", 8)), 8, false, `from the variable "fs"`},
		{b.file(b.row("fs", 8), x, b.row("Fs", 9)), 0, false, `"fs" is 8 and "Fs" is 9`},
		{b.file(x, b.row("fs", -8), b.row("sr", math.NaN()), b.row("Fs", math.Inf(1))), 0, false, ""},
		{b.file(x, b.row("fs", 8, 9)), 0, true, `and not "fs"`},
	} {
		info, _ := mustRead(t, c.file, "")
		notes := strings.Join(info.Notes, "\n")
		notesAgree := strings.Contains(notes, c.note) && (notes == "") == (c.note == "")
		if info.Name != "x" || info.Shape[1] != 3 || info.Rate != c.rate || info.Several != c.several || !notesAgree {
			t.Errorf("got %+v, want rate %v, several %v and the note %q", *info, c.rate, c.several, c.note)
		}
	}
}

func TestFieldWinsOverASmallerArrayAndTakesTheFilesRate(t *testing.T) {
	b := builder{binary.LittleEndian}
	info, _ := mustRead(t, b.file(b.row("range", 0, 1), b.oneField("s", b.row("", 1, 2, 3)), b.row("fs", 8)), "")
	if info.Name != "s.x" || info.Rate != 8 {
		t.Errorf("got %+v", *info)
	}
}

func TestRefusesBeforeWriting(t *testing.T) {
	b := builder{binary.LittleEndian}
	others := testFile(t, "others.mat")
	structs := testFile(t, "struct.mat")
	x := b.row("x", 1, 2)
	pair := b.element(doubleType, []float64{1, 300})
	nested := x
	for range maxDepth + 1 {
		nested = b.oneField("s", nested)
	}
	for _, c := range []struct {
		file       []byte
		name, want string
	}{
		{nil, "", "the file is empty"},
		{[]byte("1 2 3\n"), "", "not a MATLAB file"},
		{[]byte("# Created by Octave 9"), "", "Octave's own format"},
		{testFile(t, "version4.mat"), "", "version 4"},
		{changed(b.file(), 125, 3), "", "version 7.3"},
		{b.file(), "", "no variables"},
		{b.file(b.row("gain", 2)), "", `it holds "gain"`},
		{b.file(b.row("x")), "", `"x" is empty`},
		{others, "", `"cell" is a cell array`},
		{others, "text", "a char array"},
		{others, "sparse", "x = full(s)"},
		{others, "structs.x", "a struct array"},
		{others, "empty", "is empty (shape [0 3])"},
		{others, "y", `no variable "y"; the file holds "text", "cell"`},
		{others, "empty.x", "has no fields"},
		{structs, "scope", `from "scope.channel.data"`},
		{structs, "scope.y", `its struct holds "scope.empty"`},
		{b.file(b.matrix("t", opaqueClass, 0, nil)), "t", "an object"},
		{b.file(b.oneField("s", b.tag(matrixType, 0))), "s.x", "is empty"},
		{b.file(nested), "", "nested too deeply"},
		{b.file(b.matrix("x", doubleClass, 0, []int32{1 << 30, 1 << 30, 1 << 30}, pair)), "", "do not fit its shape"},
		{b.file(b.matrix("x", doubleClass, 0, []int32{-1, 2}, pair)), "", "length -1"},
		{b.file(b.matrix("x", doubleClass, 0, []int32{1 << 28, 1}, b.tag(doubleType, 1<<31))), "", "claims 2147483648 bytes"},
		{b.file(b.compress(changed(x, 7, 0x7F))), "", "and has room for"},
		{b.file(b.matrix("x", doubleClass, complexFlag, []int32{2, 1}, pair, b.element(doubleType, 1.0))), "", "do not fit its shape"},
		{b.file(b.matrix("x", int8Class, 0, []int32{2, 1}, pair)), "", "of type int8, but holds 300"},
		{b.file(x, changed(b.compress(b.row("fs", 8)), -1, 1)), "", "checksum"},
	} {
		var out bytes.Buffer
		_, err := read(t, c.file, c.name, &out)
		if err == nil || !strings.Contains(err.Error(), c.want) || out.Len() > 0 {
			t.Errorf("got %d bytes and %v, want %q", out.Len(), err, c.want)
		}
	}
}

func TestChecksTheChecksum(t *testing.T) {
	b := builder{binary.LittleEndian}
	part := b.element(doubleType, make([]float64, 10000))
	realArray := b.matrix("x", doubleClass, 0, []int32{10000, 1}, part)
	complexArray := b.matrix("x", doubleClass, complexFlag, []int32{10000, 1}, part, part)
	for i, matrix := range [][]byte{realArray, complexArray, b.oneField("s", realArray)} {
		_, err := read(t, changed(b.file(b.compress(matrix)), -1, 1), "", io.Discard)
		if err == nil || !strings.Contains(err.Error(), "checksum") {
			t.Errorf("variable %d: got %v", i, err)
		}
	}
}

func TestRefusesEveryCut(t *testing.T) {
	file := testFile(t, "struct.mat")
	for size := len("MATLAB"); size < len(file); size++ {
		_, err := read(t, file[:size], "", io.Discard)
		if err == nil || (size != headerBytes && !strings.Contains(err.Error(), "cut short")) {
			t.Fatalf("with %d of %d bytes, got %v", size, len(file), err)
		}
	}
}

type countingReader struct {
	file  io.ReaderAt
	bytes int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.bytes += len(p)
	return r.file.ReadAt(p, offset)
}

func TestReadsOnlyTheHeadersOfOtherVariables(t *testing.T) {
	b := builder{binary.LittleEndian}
	noise := make([]float64, 1<<17)
	for i := range noise {
		noise[i] = rand.Float64()
	}
	large := b.row("large", noise...)
	file := b.file(b.compress(large), b.compress(b.oneField("s", large)), b.row("x", 1, 2))
	r := &countingReader{file: bytes.NewReader(file)}
	_, err := Read(t.Context(), r, int64(len(file)), "x", io.Discard)
	if err != nil || r.bytes > len(file)/10 {
		t.Errorf("read %d of %d bytes, and got %v", r.bytes, len(file), err)
	}
}

func TestMemoryIsFlat(t *testing.T) {
	const count = 4 << 20
	b := builder{binary.BigEndian}
	part := b.element(uint8Type, make([]byte, count))
	file := b.file(b.compress(b.matrix("z", doubleClass, complexFlag, []int32{count, 1}, part, part)))
	w := &limitedWriter{limit: math.MaxInt}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := read(t, file, "", w)
	runtime.ReadMemStats(&after)
	allocated := after.TotalAlloc - before.TotalAlloc
	if err != nil || w.written != 16*count || allocated > count {
		t.Errorf("allocated %d bytes to write %d, and got %v", allocated, w.written, err)
	}
}

func TestPassesOnTheCallersErrors(t *testing.T) {
	file := testFile(t, "long.mat")
	_, err := read(t, file, "", &limitedWriter{})
	if !errors.Is(err, errFull) {
		t.Errorf("with a failing writer, got %v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Read(ctx, bytes.NewReader(file), int64(len(file)), "", io.Discard)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("with a cancelled context, got %v", err)
	}
}

var errFull = errors.New("the writer is full")

type limitedWriter struct{ written, limit int }

func (w *limitedWriter) Write(p []byte) (int, error) {
	if w.written+len(p) > w.limit {
		return 0, errFull
	}
	w.written += len(p)
	return len(p), nil
}

func FuzzRead(f *testing.F) {
	f.Add(testFile(f, "plain.mat"), "complex64")
	f.Add(testFile(f, "struct.mat"), "scope.channel.data")
	f.Add(testFile(f, "others.mat"), "")
	b := builder{binary.BigEndian}
	part := b.element(int16Type, []int16{1, 2})
	field := b.matrix("", int32Class, complexFlag, []int32{2, 1}, part, part)
	f.Add(b.file(b.oneField("s", b.oneField("", field)), b.row("fs", 8)), "")
	f.Fuzz(func(t *testing.T, file []byte, name string) {
		w := &limitedWriter{limit: 4 << 20}
		info, err := read(t, file, name, w)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("got a bare %v", err)
		}
		if err == nil && (w.written == 0 || w.written != sample.Product(info.DType.Size(), info.Shape...)) {
			t.Fatalf("wrote %d bytes for %+v", w.written, *info)
		}
	})
}
