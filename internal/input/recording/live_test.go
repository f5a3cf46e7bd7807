package recording

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

// pipeIn makes standard input a pipe that holds data and stays open.
func pipeIn(t *testing.T, data string) *os.File {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	old := os.Stdin
	os.Stdin = r
	t.Cleanup(func() {
		os.Stdin = old
		w.Close()
		r.Close()
	})
	if _, err := w.WriteString(data); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestLive(t *testing.T) {
	enterExamples(t)
	for _, c := range []struct {
		name        string
		o           Options
		first, last string
	}{
		{"stereo.wav", Options{Format: "wav"}, "abde", "cf"},
		{"ffmpeg.wav", Options{Format: "wav"}, "abde", "cf"},
		{"rifx.wav", Options{Format: "wav"}, "cbafed", ""},
		{"x.cu8", Options{Format: "cu8", Offset: 6}, "dDeE", "fF"},
		{"x.cu8", Options{Format: "cu8", Shape: []int{2, -1}, Order: "F"}, "aAcCbBdD", "eEfF"},
		{"x.cu8", Options{Format: "cu8", Shape: []int{-1, 2}, Axis: new(0)}, "aAcCbBdD", "eEfF"},
		{"packed.npz", Options{}, "abde", "cf"},
	} {
		for _, name := range []string{c.name, stdin} {
			if name == stdin && strings.HasSuffix(c.name, ".npz") {
				continue
			}
			w := pipeIn(t, examples()[c.name])
			l, err := OpenLive(t.Context(), name, c.o)
			if err != nil {
				t.Fatal(err)
			}
			if data, got, err := l.Next(2); string(data) != c.first || got != 2 || err != nil {
				t.Errorf("%s as %s starts with %q, %d, %v", c.name, name, data, got, err)
			}
			w.Close()
			if data, got, err := l.Next(2); string(data) != c.last || got >= 2 || !errors.Is(err, io.EOF) {
				t.Errorf("%s as %s ends with %q, %d, %v", c.name, name, data, got, err)
			}
			l.Close()
		}
	}
	_, err := OpenLive(t.Context(), stdin, Options{Format: "cu8", Shape: []int{2, -1}})
	wantError(t, err, "interleaved")
	_, err = OpenLive(t.Context(), stdin, Options{Format: "npy"})
	wantError(t, err, "as it arrives")
}

func TestNamedPipeLeavesNoTemporaryFile(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("TMPDIR", t.TempDir())
	if err := syscall.Mkfifo("x.wav", 0o600); err != nil {
		t.Fatal(err)
	}
	written := make(chan error, 1)
	go func() { written <- os.WriteFile("x.wav", []byte(examples()["zero.wav"]), 0o600) }()
	r := mustOpen(t, "x.wav", Options{})
	left, _ := os.ReadDir(os.TempDir())
	if data := readAll(t, r); string(data) != "abc" || r.Extent != nil || len(left) > 0 || <-written != nil {
		t.Errorf("got %q, the extent %v and the files %v", data, r.Extent, left)
	}
}

func TestCancellingEndsTheWaitForAPipe(t *testing.T) {
	w := pipeIn(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		// This is more than a pipe holds, so Open has begun to read by the time the write returns.
		_, _ = w.Write(make([]byte, 2<<20))
		cancel()
	}()
	if _, err := Open(ctx, stdin, Options{Format: "cu8"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
