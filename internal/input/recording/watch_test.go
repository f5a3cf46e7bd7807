package recording

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"
)

func TestAChangedFileIsNoticedUnlessItOnlyGrew(t *testing.T) {
	old, fresh := strings.Repeat("ab", 50_000), strings.Repeat("cd", 50_000)
	earlier := time.Now().Add(-time.Hour)
	write := func(data string) func() error {
		return func() error { return os.WriteFile("x.cu8", []byte(data), 0o600) }
	}
	for name, c := range map[string]struct {
		change func() error
		want   error
	}{
		"untouched":          {func() error { return nil }, nil},
		"grown":              {write(old + fresh), nil},
		"removed":            {func() error { return os.Remove("x.cu8") }, nil},
		"one byte rewritten": {write("x" + old[1:]), errChanged},
		"rewritten longer":   {write(fresh + fresh), errChanged},
		"cut":                {write(old[:100]), errChanged},
		"replaced":           {func() error { return errors.Join(os.Remove("x.cu8"), write(fresh)()) }, errChanged},
		"with its time kept": {func() error { return errors.Join(write(fresh)(), os.Chtimes("x.cu8", earlier, earlier)) }, errChanged},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := errors.Join(write(old)(), os.Chtimes("x.cu8", earlier, earlier)); err != nil {
				t.Fatal(err)
			}
			r := mustOpen(t, "x.cu8", Options{})
			defer r.Close()
			if err := c.change(); err != nil {
				t.Fatal(err)
			}
			if err := r.CheckUnchanged(); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

func TestRewindStopsWhereTheFileFirstEnded(t *testing.T) {
	r := openBytes(t, "x.cu8", "..abcd", Options{Offset: 2})
	if _, err := r.Read(make([]byte, 2)); err != nil {
		t.Fatal(err)
	}
	files{"x.cu8": "..abcdefgh"}.write(t, ".")
	if err := r.Rewind(); err != nil {
		t.Fatal(err)
	}
	if got := string(readAll(t, r)); got != "abcd" {
		t.Errorf("got %q", got)
	}
}
