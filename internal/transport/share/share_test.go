package share_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/schema"
)

var must = natstest.Must

// newShare returns a share "s" in a folder beside a file that it must not reach.
func newShare(t *testing.T) (set share.Set, dir string) {
	top := t.TempDir()
	dir = filepath.Join(top, "share")
	must(t, os.Mkdir(dir, 0o700))
	for _, name := range []string{"secret", ".fftq-outside.tmp", "share/data"} {
		must(t, os.WriteFile(filepath.Join(top, name), []byte("0123456789"), 0o600))
	}
	for name, target := range map[string]string{"up": "..", "out": filepath.Join(top, "secret"), "in": "data", ".fftq-link.tmp": "data"} {
		must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	return share.Set{Readable: map[string]string{"r": dir}, Writable: map[string]string{"s": dir}}, dir
}

type allocator = func(bytes int) ([]byte, bool)

func allocate(bytes int) ([]byte, bool) { return make([]byte, bytes), false }

func wantCode(t *testing.T, f *schema.File, err error, want schema.Code, dir string) {
	t.Helper()
	if refusal, _ := errors.AsType[*schema.Error](err); refusal == nil || refusal.Code != want || !filepath.IsAbs(f.Path) && strings.Contains(refusal.Message, dir) {
		t.Errorf("%+v: got %v, want %s without the share's folder", f, err, want)
	}
}

func TestReadStaysInItsShare(t *testing.T) {
	set, dir := newShare(t)
	if got, err := set.Read(&schema.File{Share: "r", Path: "in", Offset: 2, Bytes: 3}, allocate); string(got) != "234" {
		t.Errorf("got %q, %v", got, err)
	}
	for path, want := range map[string]schema.Code{
		"../secret": schema.Denied, "up/secret": schema.Denied, "out": schema.Denied, filepath.Join(dir, "data"): schema.Denied,
		"pipe": schema.Denied, ".": schema.Denied, "": schema.Denied, "a\x00b": schema.Denied,
		"missing": schema.NotFound, "data/below": schema.NotFound,
	} {
		f := &schema.File{Share: "s", Path: path, Bytes: 1}
		_, err := set.Read(f, allocate)
		wantCode(t, f, err, want, dir)
	}
	unknown := &schema.File{Share: "other", Path: "data"}
	_, err := set.Read(unknown, allocate)
	wantCode(t, unknown, err, schema.Denied, dir)
}

func TestShortOrChangedFileIsNotFound(t *testing.T) {
	set, dir := newShare(t)
	path := filepath.Join(dir, "data")
	touch := func() { must(t, os.Chtimes(path, time.Time{}, time.Unix(rand.Int64N(1e9), 0))) }
	for name, change := range map[string]func(f *schema.File) allocator{
		"short":  func(f *schema.File) allocator { f.Offset = 1 << 60; return nil },
		"before": func(*schema.File) allocator { touch(); return nil },
		"during": func(*schema.File) allocator { return func(n int) ([]byte, bool) { touch(); return allocate(n) } },
	} {
		t.Run(name, func(t *testing.T) {
			f := set.Locate(path, false)
			f.Bytes = 4
			_, err := set.Read(f, change(f))
			wantCode(t, f, err, schema.NotFound, dir)
		})
	}
}

func TestLocateFollowsLinksFirst(t *testing.T) {
	set, dir := newShare(t)
	if f := set.Locate(filepath.Join(dir, "up/share/in"), false); f == nil || f.Path != "data" || f.Size != 10 {
		t.Errorf("got %+v for a file in the share", f)
	}
	if f := set.Locate(filepath.Join(dir, "out"), false); f != nil {
		t.Errorf("got %+v for a link that leaves the share", f)
	}
}

func TestWriteTouchesOnlyATemporaryOutput(t *testing.T) {
	set, dir := newShare(t)
	must(t, os.WriteFile(filepath.Join(dir, ".fftq-a.tmp"), []byte("01"), 0o600))
	for f, want := range map[schema.File]schema.Code{
		{Share: "s", Path: "data"}:                   schema.Denied,
		{Share: "s", Path: ".fftq-link.tmp"}:         schema.Denied,
		{Share: "s", Path: "../.fftq-outside.tmp"}:   schema.Denied,
		{Share: "s", Path: "up/.fftq-outside.tmp"}:   schema.Denied,
		{Share: "r", Path: ".fftq-a.tmp"}:            schema.Denied,
		{Share: "s", Path: ".fftq-new.tmp"}:          schema.NotFound,
		{Share: "s", Path: ".fftq-a.tmp", Offset: 2}: schema.NotFound,
	} {
		f.Bytes = 1
		wantCode(t, &f, set.Write(&f, []byte("x")), want, dir)
		if data, _ := os.ReadFile(filepath.Join(dir, f.Path)); bytes.Contains(data, []byte("x")) {
			t.Errorf("%s was written", f.Path)
		}
	}
}

func TestLateWorkerCannotHarmAFinishedFile(t *testing.T) {
	set, dir := newShare(t)
	const offset, size = 12345, 9<<20 + 1 // several sections, and neither end is on a page boundary
	want := make([]byte, offset+size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want[offset:])
	target := filepath.Join(dir, "result")
	for _, frozen := range []bool{false, true} {
		out, err := atomicfile.Create(target)
		must(t, err)
		path, err := out.ReserveForWorkers(offset + size)
		must(t, err)
		f := set.Locate(path, true)
		f.Offset, f.Bytes = offset, size
		must(t, set.Write(f, want[offset:]))

		late, err := os.OpenFile(path, os.O_RDWR, 0)
		must(t, err)
		defer late.Close()
		if frozen { // it has locked the file, and wakes after the commit
			must(t, atomicfile.LockShared(late))
		}
		must(t, out.Commit())
		if frozen {
			_, err = late.WriteAt([]byte("late"), offset)
			must(t, err)
		}
		wantCode(t, f, set.Write(f, make([]byte, size)), schema.NotFound, dir)
		if got, err := set.Read(&schema.File{Share: "s", Path: "result", Bytes: len(want)}, allocate); !bytes.Equal(got, want) {
			t.Errorf("with a frozen worker %v, the file is not as it was written: %v", frozen, err)
		}
	}
}
