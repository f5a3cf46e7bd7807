package recording

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"testing"
)

func FuzzWAV(f *testing.F)   { fuzz(f, ".wav") }
func FuzzNpz(f *testing.F)   { fuzz(f, ".npz") }
func FuzzSigMF(f *testing.F) { fuzz(f, ".sigmf-meta") }

func FuzzFLAC(f *testing.F) {
	f.Add(fileText(f, "testdata/flac/mono8.flac"))
	f.Add(fileText(f, "testdata/flac/three24.flac"))
	fuzz(f, ".flac")
}

func FuzzMAT(f *testing.F) {
	f.Add(fileText(f, "../mat/testdata/struct.mat"))
	fuzz(f, ".mat")
}

func FuzzSigMFArchive(f *testing.F) { fuzz(f, ".sigmf") }

// fuzz checks that a file is either refused or read in full, and that Load, Open and OpenLive give the same samples.
func fuzz(f *testing.F, ext string) {
	for name, data := range examples() {
		if filepath.Ext(name) == ext {
			f.Add(data)
		}
	}
	dir := f.TempDir()
	files{"x.sigmf-data": "0123456789abcdefg", "two.bin": examples()["two.bin"]}.write(f, dir)
	f.Fuzz(func(t *testing.T, data string) {
		files{"x" + ext: data}.write(t, dir)
		path := filepath.Join(dir, "x"+ext)
		a, err := Load(t.Context(), path, 1<<20)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("a bare end of file: %v", err)
		}
		if err != nil || len(a.Array.Data) == 0 {
			return
		}
		l, err := OpenLive(t.Context(), path, Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		live, _, err := l.Next(1 << 21)
		if !errors.Is(err, io.EOF) || !bytes.Equal(live, a.Array.Data) || !bytes.Equal(readAll(t, mustOpen(t, path, Options{})), a.Array.Data) {
			t.Fatalf("Load, Open and OpenLive disagree (error %v)", err)
		}
	})
}
