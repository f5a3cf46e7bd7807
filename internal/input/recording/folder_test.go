package recording

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestListNamesEverythingOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.MkdirAll("sub/deep", 0o700), os.Mkdir("out", 0o700), os.Symlink("..", "sub/up")); err != nil {
		t.Fatal(err)
	}
	files{
		"a.sigmf-meta": "", "a.sigmf-data": "", "b.WAV": "", "c.sigmf-data": "", ".d.wav": "", "e.md": "", "f.mp3": "",
		"g.sigmf-meta": meta(`"core:dataset": "g.cu8"`, ""), "g.cu8": "", "H.C16": "", "H.TXT": "sample_rate=5",
		"sub/deep/i.npy": "", "out/j.npy": "",
	}.write(t, ".")
	top := []string{"H.C16", "a.sigmf-meta", "b.WAV", "c.sigmf-data", "g.sigmf-meta"}
	for recursive, want := range map[bool]struct{ recordings, leftOut []string }{
		false: {top, []string{".d.wav hidden", "e.md --format", "f.mp3 MP3", "out outputs", "sub --recursive"}},
		true:  {append(top, "sub/deep/i.npy"), []string{".d.wav hidden", "e.md --format", "f.mp3 MP3", "out outputs", "sub/up links"}},
	} {
		got, err := List(".", ListOptions{Recursive: recursive, OutputFolder: "out"})
		sameLeftOut := slices.EqualFunc(got.LeftOut, want.leftOut, func(l LeftOut, want string) bool {
			path, word, _ := strings.Cut(want, " ")
			return l.Path == path && strings.Contains(l.Why, word)
		})
		if err != nil || !slices.Equal(got.Recordings, want.recordings) || !sameLeftOut {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestListWithAFormatTakesFilesOfNoOtherFormat(t *testing.T) {
	t.Chdir(t.TempDir())
	files{"a.iq": "", "b.wav": "", "c.cfile": "", "d.dat": "", "e.mp3": ""}.write(t, ".")
	got, err := List(".", ListOptions{Format: "cf32"})
	if err != nil || !slices.Equal(got.Recordings, []string{"a.iq", "c.cfile", "d.dat"}) || len(got.LeftOut) != 2 {
		t.Fatalf("got %q and %v", got, err)
	}
	wantNote(t, []string{got.LeftOut[0].Why}, "its extension says wav")
}
