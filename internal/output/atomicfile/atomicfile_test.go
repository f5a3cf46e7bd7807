package atomicfile

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// createWith returns a file that holds text and is not committed.
func createWith(t *testing.T, path, text string) *File {
	t.Helper()
	f, err := Create(path)
	must(t, err)
	t.Cleanup(f.Discard)
	_, err = f.WriteString(text)
	must(t, err)
	return f
}

// wantOnly checks that path holds text and that nothing lies beside it.
func wantOnly(t *testing.T, path, text string) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	if string(got) != text || len(entries) != 1 {
		t.Errorf("got %q among %v, want %q alone", got, entries, text)
	}
}

func TestAppearsOnCommit(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("x", 255))
	f := createWith(t, path, "new")
	if _, err := os.Stat(path); err == nil {
		t.Error("the file appeared before Commit")
	}
	must(t, f.Commit())
	f.Discard()
	wantOnly(t, path, "new")
}

func TestOlderFileSurvives(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(path, []byte("old"), 0o666))
	createWith(t, path, "new").Discard()
	wantOnly(t, path, "old")

	f := createWith(t, path, "new")
	must(t, f.Close())
	if err := f.Commit(); err == nil || strings.Contains(err.Error(), ".tmp") {
		t.Errorf("got error %v, want one that names %s", err, path)
	}
	wantOnly(t, path, "old")
}

func TestPermissions(t *testing.T) {
	mode := func(path string) os.FileMode {
		info, err := os.Stat(path)
		must(t, err)
		return info.Mode()
	}
	dir := t.TempDir()
	plain := filepath.Join(dir, "plain")
	path := filepath.Join(dir, "out")
	must(t, os.WriteFile(plain, nil, 0o666))
	must(t, createWith(t, path, "").Commit())
	if mode(path) != mode(plain) {
		t.Errorf("a new file has mode %v, want %v", mode(path), mode(plain))
	}
	for _, perm := range []os.FileMode{0o600, 0o666} {
		must(t, os.Chmod(path, perm))
		want := mode(path)
		must(t, createWith(t, path, "").Commit())
		if mode(path) != want {
			t.Errorf("a replaced file has mode %v, want %v", mode(path), want)
		}
	}
}

func TestWritesThroughLinks(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "real"), 0o777))
	link := filepath.Join(dir, "link")
	target := filepath.Join("real", "out")
	if err := os.Symlink(target, link); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	for _, text := range []string{"the target is missing", "the target exists"} {
		must(t, createWith(t, link, text).Commit())
		wantOnly(t, filepath.Join(dir, target), text)
	}
}

func TestCreateRefuses(t *testing.T) {
	dir := t.TempDir()
	cases := map[string]string{
		"":                                   "no file name",
		dir:                                  "is a folder",
		filepath.Join(dir, "missing", "out"): "create it first",
	}
	if runtime.GOOS != "windows" {
		cases[os.DevNull] = "regular file"
	}
	if os.Geteuid() > 0 {
		locked := filepath.Join(dir, "locked")
		must(t, os.Mkdir(locked, 0o555))
		cases[filepath.Join(locked, "out")] = "permission denied"
	}
	for path, want := range cases {
		f, err := Create(path)
		if err == nil {
			f.Discard()
			t.Errorf("%q was not refused", path)
			continue
		}
		s := err.Error()
		if !strings.Contains(s, path) || !strings.Contains(s, want) || strings.Contains(s, ".tmp") {
			t.Errorf("got %q, want %q and %q", s, path, want)
		}
	}
}

func TestOnlyAbandonedFilesOfTheSameOutputAreRemoved(t *testing.T) {
	dir := t.TempDir()
	create := func(name string) *File {
		f, err := Create(filepath.Join(dir, name))
		must(t, err)
		t.Cleanup(f.Discard)
		return f
	}
	live := create("a")
	killed := create("a")
	other := create("b")
	// Closing a file releases its lock, as killing its process would.
	must(t, killed.Close())
	must(t, other.Close())
	create("a")
	for f, wantKept := range map[*File]bool{live: true, killed: false, other: true} {
		_, err := os.Stat(f.Name())
		kept := err == nil
		if kept != wantKept {
			t.Errorf("%s: %v", f.Name(), err)
		}
	}
}
