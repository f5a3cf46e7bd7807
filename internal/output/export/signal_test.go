package export

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/schema"
)

func tryExport(path string, b *axes.Batch, data []byte) error {
	f, err := Create(new(atomicfile.Creator), Request{Output: path})
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := f.Begin(b); err != nil {
		return err
	}
	if err := f.WriteAt(data, 0); err != nil {
		return err
	}
	if err := f.Finish(0, nil); err != nil {
		return err
	}
	return f.Commit()
}

func TestSignalsAreReadBack(t *testing.T) {
	for name, c := range map[string]struct {
		tune              *float64
		precision         schema.Precision
		channels, samples int
		center            float64
	}{
		"one real channel":     {nil, schema.Single, 1, 10, 0},
		"one channel of I/Q":   {new(1500.0), schema.Double, 1, 10, 1500},
		"I/Q around zero":      {new(0.0), schema.Single, 2, 10, 0},
		"more than one block":  {new(1500.0), schema.Double, 3, blockBytes/16/3 + 7, 1500},
		"several real doubles": {nil, schema.Double, 3, 10, 0},
	} {
		j := job(schema.Resample, schema.Params{FS: 8000, Down: 2, Tune: c.tune}, c.channels, 2*c.samples)
		j.Precision = c.precision
		b := &axes.Batch{Job: j, Rate: 8000}
		o, err := b.Output(0)
		must(t, err)
		var data []byte
		for i := range uint32(o.Bytes() / 4) {
			data = binary.LittleEndian.AppendUint32(data, i)
		}

		for _, file := range []string{"x.wav", "x.sigmf-meta", "X.SIGMF-META", "x.npz"} {
			path := filepath.Join(t.TempDir(), file)
			must(t, tryExport(path, b, data))
			r, err := recording.Open(t.Context(), path, recording.Options{})
			must(t, err)
			got, err := io.ReadAll(r.Reader)
			must(t, err)
			must(t, r.Close())
			if r.Rate != 4000 || r.Center != c.center || r.Array.DType != o.Sizes.OutType || !slices.Equal(r.Array.Shape, o.Shape()) {
				t.Errorf("%s, %s: got %s %v at %v Hz around %v Hz", name, file, r.Array.DType, r.Array.Shape, r.Rate, r.Center)
			}
			if !bytes.Equal(got, data) {
				t.Errorf("%s, %s: the samples differ", name, file)
			}
		}
	}
}

func TestLongWAVIsRF64(t *testing.T) {
	const samples = 1<<29 + 3
	o, err := (&axes.Batch{Job: job(schema.Hilbert, schema.Params{}, 1, samples), Rate: 8000}).Output(0)
	must(t, err)
	path := filepath.Join(t.TempDir(), "long.wav")
	header := wavHeader(o)
	size := int64(len(header)) + o.Bytes()
	must(t, os.WriteFile(path, header, 0o600))
	must(t, os.Truncate(path, size)) // the samples are a hole

	r, err := recording.Open(t.Context(), path, recording.Options{})
	must(t, err)
	defer r.Close()
	declared := int64(binary.LittleEndian.Uint64(header[20:]))
	if string(header[:4]) != "RF64" || declared != size-8 || !slices.Equal(r.Array.Shape, []int{1, samples}) {
		t.Errorf("%q declares %d of %d bytes, and is read as %v", header[:4], declared, size, r.Array.Shape)
	}
}

func TestWhatASignalsFileCannotHoldIsRefused(t *testing.T) {
	type params = schema.Params
	hilbert := job(schema.Hilbert, params{}, 8)
	for _, c := range []struct {
		file  string
		batch axes.Batch
		want  string
	}{
		{"x.wav", axes.Batch{Job: job(schema.PSD, params{}, 8), Rate: 8}, "this psd is not that"},
		{"x.sigmf-meta", axes.Batch{Job: job(schema.STFT, params{NPerSeg: 4}, 8), Rate: 8}, "this stft is not that"},
		{"x.sigmf-meta", axes.Batch{Job: job(schema.Hilbert, params{Peaks: 1}, 8), Rate: 8}, "must end in .csv"},
		{"x.sigmf-meta", axes.Batch{Job: job(schema.Hilbert, params{}, 1<<16+1, 8)}, "65536 channels"},
		{"x.wav", axes.Batch{Job: job(schema.Hilbert, params{}, 0, 8), Rate: 8}, "no arrays"},
		{"x.wav", axes.Batch{Job: job(schema.Hilbert, params{}, 8192, 8), Rate: 8}, "at most 8191"},
		{"x.wav", axes.Batch{Job: hilbert}, "give --fs"},
		{"x.wav", axes.Batch{Job: hilbert, Rate: 12.5}, "is 12.5 Hz"},
		{"x.wav", axes.Batch{Job: hilbert, Rate: 1e9}, "up to 536870911 Hz"},
		{"x.wav", axes.Batch{Job: hilbert, Rate: 8, Center: 5.8e9}, "is 5800000000 Hz"},
		{"x.wav", axes.Batch{Job: hilbert, Rate: 8, Center: -2}, "is -2 Hz"},
	} {
		dir := t.TempDir()
		err := tryExport(filepath.Join(dir, c.file), &c.batch, nil)
		entries, readErr := os.ReadDir(dir)
		must(t, readErr)
		if err == nil || !strings.Contains(err.Error(), c.want) || len(entries) > 0 {
			t.Errorf("got %v and the files %v, want %q", err, entries, c.want)
		}
	}
}
