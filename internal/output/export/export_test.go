package export

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/input/npy"
	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/schema"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pack[T any](values ...T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

func job(op schema.Op, p schema.Params, shape ...int) *schema.Job {
	return &schema.Job{Op: op, Params: p, Input: schema.Array{DType: schema.Float32, Shape: shape}}
}

// export writes data out of order, and returns the output file's bytes. It checks
// that the folder then holds only that file and its plot.
func export(t *testing.T, name string, b *axes.Batch, intervals int, data []byte) []byte {
	t.Helper()
	dir := t.TempDir()
	half := len(data) / 2
	f, err := Create(new(atomicfile.Creator), Request{Output: filepath.Join(dir, name), Plot: filepath.Join(dir, "plot.SVG")})
	must(t, err)
	must(t, f.Begin(b))
	must(t, f.WriteAt(data[half:], int64(half)))
	must(t, f.WriteAt(data[:half], 0))
	must(t, f.Finish(intervals, nil))
	must(t, f.Commit())
	entries, err := os.ReadDir(dir)
	must(t, err)
	if len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
	file, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return file
}

func TestFormatsOfIntervals(t *testing.T) {
	b := &axes.Batch{Job: job(schema.PSD, schema.Params{NPerSeg: 2}, 2, 8), Rate: 10, Center: 1e9, Every: 0.5, Channels: []string{"é", ""}}
	data := pack[float32](0.1, 2, 3, 4, 5, 6, 7, 8e-20)
	array := slices.Concat(npy.Header("float32", []int{2, 2, 2}), data)
	for name, want := range map[string][]byte{
		"x.bin": data,
		"x.NPY": array,
		"x.csv": []byte("time_s,frequency_hz,é,array 1\n0,1000000000,0.1,3\n0,1000000005,2,4\n0.5,1000000000,5,7\n0.5,1000000005,6,8e-20\n"),
	} {
		if got := export(t, name, b, 2, data); !bytes.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	file := export(t, "x.npz", b, 2, data)
	z, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	must(t, err)
	for name, want := range map[string][]byte{
		"output.npy":   array,
		"freqs.npy":    slices.Concat(npy.Header("float64", []int{2}), pack(1e9, 1e9+5)),
		"times.npy":    slices.Concat(npy.Header("float64", []int{2}), pack(0, 0.5)),
		"channels.npy": slices.Concat(npy.Header("<U1", []int{2}), pack('é', 0)),
	} {
		if got, err := fs.ReadFile(z, name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
	export(t, "none.npz", b, 0, nil)
}

func TestComplexTableKeepsNamesAsText(t *testing.T) {
	b := &axes.Batch{Job: job(schema.FFT, schema.Params{}, 2, 2), Channels: []string{" =A1;@b", `a-1,"b"`}}
	const want = `frequency," '=A1;'@b real"," '=A1;'@b imag","a-1,""b"" real","a-1,""b"" imag"` + "\n0,1,2,5,6\n-0.5,3,4,7,8\n"
	if got := export(t, "x.csv", b, 0, pack[float32](1, 2, 3, 4, 5, 6, 7, 8)); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefusalsLeaveNothing(t *testing.T) {
	for want, j := range map[string]*schema.Job{
		"hold 8191 such arrays": job(schema.FFT, schema.Params{}, 8192, 2),
		"nothing to plot":       job(schema.FFT, schema.Params{}, 0, 2),
		"use rank 1 or 2":       {Rank: 3, Input: schema.Array{DType: schema.Float32, Shape: []int{2, 2, 2}}},
		"only 0 bytes arrived":  job(schema.FFT, schema.Params{}, 2),
	} {
		dir := t.TempDir()
		f, err := Create(new(atomicfile.Creator), Request{Output: filepath.Join(dir, "x.csv"), Plot: filepath.Join(dir, "x.png")})
		must(t, err)
		err = f.Begin(&axes.Batch{Job: j})
		if err == nil {
			err = f.Finish(0, nil)
		}
		f.Discard()
		entries, readErr := os.ReadDir(dir)
		must(t, readErr)
		if err == nil || !strings.Contains(err.Error(), want) || len(entries) > 0 {
			t.Errorf("got %v and the files %v, want %q", err, entries, want)
		}
	}
}

func TestUnitAndBandCentresInATable(t *testing.T) {
	j := job(schema.PSD, schema.Params{FS: 100, Bands: "10:20,20:50"}, 64)
	b := &axes.Batch{Job: j, Rate: 100, Channels: []string{"x"}, Unit: "g;=1"}
	const want = "frequency_hz,x (g;'=1²)\n15,1\n35,2\n"
	if got := export(t, "x.csv", b, 0, pack[float32](1, 2)); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFilesLeaveOutTheCoherenceOfAPlot(t *testing.T) {
	b := &axes.Batch{Job: job(schema.Transfer, schema.Params{WithCoherence: true}, 2, 2)}
	data := pack[float32](1, 2, 3, 4, 0.5, 0, 0.5, 0, 5, 6, 7, 8, 0.25, 0, 0.25, 0)
	kept := pack[float32](1, 2, 3, 4, 5, 6, 7, 8)
	for name, want := range map[string][]byte{
		"x.bin": kept,
		"x.npy": slices.Concat(npy.Header("complex64", []int{2, 2}), kept),
		"x.csv": []byte("frequency,array 0 real,array 0 imag,array 1 real,array 1 imag\n0,1,2,5,6\n0.5,3,4,7,8\n"),
	} {
		if got := export(t, name, b, 0, data); !bytes.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestArchiveOfAnSTFTSaysHowItWasFramed(t *testing.T) {
	given := &schema.Array{DType: schema.Int16, Shape: []int{2}, Scale: 0.5, Data: pack[int16](1, 4)}
	for name, c := range map[string]struct {
		params schema.Params
		window []float64
	}{
		"named":    {schema.Params{NPerSeg: 2}, []float64{0, 1}},
		"given":    {schema.Params{WindowValues: given}, []float64{0.5, 2}},
		"detached": {schema.Params{WindowValues: &schema.Array{DType: schema.Int16, Shape: []int{2}}}, []float64{}},
	} {
		c.params.NFFT = 4
		c.params.Center = true
		file := export(t, "x.npz", &axes.Batch{Job: job(schema.STFT, c.params, 2)}, 0, make([]byte, 3*3*8))
		z, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
		must(t, err)
		integer := func(n int64) []byte { return slices.Concat(npy.Header("<i8", nil), pack(n)) }
		for key, want := range map[string][]byte{
			"window":   slices.Concat(npy.Header("float64", []int{len(c.window)}), pack(c.window...)),
			"noverlap": integer(1), "nfft": integer(4), "center": integer(1),
		} {
			if got, err := fs.ReadFile(z, key+".npy"); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s: %s is %q, %v; want %q", name, key, got, err, want)
			}
		}
	}
}

func TestValuesInTheTemporaryFolderArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("each user has a temporary folder of their own")
	}
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	b := &axes.Batch{Job: job(schema.PSD, schema.Params{NPerSeg: 8, Peaks: 1}, 16)}
	must(t, b.ReturnValues())
	f, err := Create(new(atomicfile.Creator), Request{})
	must(t, err)
	defer f.Discard()
	must(t, f.Begin(b))
	entries, err := os.ReadDir(dir)
	must(t, err)
	if len(entries) != 1 {
		t.Fatalf("the folder holds %v", entries)
	}
	info, err := entries[0].Info()
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the values have the permissions %v", info.Mode())
	}
}
