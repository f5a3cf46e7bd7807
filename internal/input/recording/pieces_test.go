package recording

import (
	"archive/tar"
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
)

// This file tests recordings whose samples lie in several pieces, or are followed by something else.

func TestWAVChunksAndSizes(t *testing.T) {
	long := strings.Repeat("\x01\x02", 100)
	kiwi := chunk("kiwi", "0123456789")
	list := chunk("LIST", "INFO"+chunk("ISFT", "Lavf58.76.100"))
	ignore := Options{IgnoreLength: true}
	for name, c := range map[string]struct {
		data       string
		o          Options
		want, note string
	}{
		"several data chunks":   {wavOf(1, 1, chunk("data", "abc"), kiwi, chunk("data", ""), chunk("data", "de"), chunk("LIST", "x")), Options{}, "abcde", ""},
		"no padding":            {wavOf(1, 1, "odd "+le(uint32(1))+"x", "data"+le(uint32(3))+"abc", chunk("data", "de")), Options{}, "abcde", ""},
		"a letter as padding":   {wavOf(1, 1, "odd "+le(uint32(1))+"xy", chunk("data", "ab")), Options{}, "ab", ""},
		"a tag at the end":      {wavOf(1, 1, chunk("data", "ab")) + "TAG" + long, Options{}, "ab", ""},
		"another WAV":           {wavOf(1, 1, chunk("data", "ab")) + wavOf(1, 1, chunk("data", "cd")), ignore, "ab", "last 46 bytes"},
		"an old size":           {wavOf(1, 1, chunk("data", "ab")) + long, Options{}, "ab", "--ignore-length reads them"},
		"an old size, read":     {wavOf(1, 1, chunk("data", "ab")) + long, ignore, "ab" + long, ""},
		"samples like a name":   {wavOf(1, 1, chunk("data", "ab")) + "abcd" + long, ignore, "ababcd" + long, ""},
		"a few bytes short":     {wavOf(1, 1, "data"+le(uint32(244))+long), Options{}, long, "reading the 200 that are present"},
		"last chunk cut":        {wavOf(1, 1, chunk("data", "ab"), kiwi, "data"+le(uint32(2000))+"cd"), ignore, "abcd", "reading the 2 that"},
		"too long, then a LIST": {wavOf(1, 1, "data"+le(uint32(216))+long, list), Options{}, long, "reading the 200 that are present"},
		"no size, then tags":    {wav(1, 1, 1<<32-1, 1<<32-1) + long + list + chunk("id3 ", "odd"), Options{}, long, ""},
		"old size, then a LIST": {wavOf(1, 1, chunk("data", "ab"), long, list), ignore, "ab" + long, ""},
		"junk after several":    {wavOf(1, 1, chunk("data", "ab"), chunk("data", "cd")) + long, Options{}, "abcd", "last 200 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			r := openBytes(t, "x.wav", c.data, c.o)
			if got := string(readAll(t, r)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			wantNote(t, r.Notes, c.note)
		})
	}
}

func TestWAVWhoseLastChunkIsCutShortIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	files{"x.wav": wavOf(1, 1, chunk("data", "ab"), "data"+le(uint32(2000))+"cd")}.write(t, ".")
	_, err := Open(t.Context(), "x.wav", Options{})
	wantError(t, err, "--ignore-length")
}

func TestBytesAfterANumPyArrayAreNoted(t *testing.T) {
	r := openBytes(t, "x.npy", bytesNpy("ab", 2)+bytesNpy("cd", 2), Options{})
	defer r.Close()
	wantNote(t, r.Notes, "follow the array")
}

func TestSigMFCaptures(t *testing.T) {
	const (
		bytes8  = `"core:datatype": "ri8", "core:num_channels": 1.0`
		withGap = `{"core:sample_start": 0, "core:global_index": 9007199254740993, "core:frequency": 5}, {"core:sample_start": 2},
			{"core:sample_start": 4, "core:global_index": 9007199254740998}, {"core:sample_start": 6, "core:frequency": 7}`
	)
	for name, c := range map[string]struct {
		global, captures string
		capture          int
		want, refusal    string
		center           float64
	}{
		"headers":             {bytes8, `{"core:header_bytes": 1.0}, {"core:sample_start": 2e0, "core:header_bytes": 3}`, 0, "bcgh", "", 0},
		"an offset":           {bytes8 + `, "core:offset": 100`, `{"core:sample_start": 100, "core:header_bytes": 1}, {"core:sample_start": 103, "core:header_bytes": 1}`, 0, "bcdfgh", "", 0},
		"an ignored offset":   {bytes8 + `, "core:offset": 100`, `{"core:sample_start": 0}, {"core:sample_start": 3, "core:header_bytes": 1}`, 0, "abcefgh", "", 0},
		"an even index":       {bytes8, `{"core:global_index": 50}, {"core:sample_start": 4, "core:global_index": 54}`, 0, "abcdefgh", "", 0},
		"a trimmed file":      {bytes8, `{}, {"core:sample_start": 4000}`, 0, "abcdefgh", "", 0},
		"a gap after the end": {bytes8, `{"core:global_index": 0}, {"core:sample_start": 9000, "core:global_index": 20000}`, 0, "abcdefgh", "", 0},
		"a gap":               {bytes8, withGap, 0, "", "jumps by 1 samples at capture 3, sample 4; --capture 1 reads up to the gap, and --capture 3", 0},
		"up to the gap":       {bytes8, withGap, 1, "abcd", "", 5},
		"up to the retuning":  {bytes8, withGap, 3, "ef", "", 5},
		"after the retuning":  {bytes8, withGap, 4, "gh", "", 7},
		"no such capture":     {bytes8, withGap, 5, "", "has 4", 0},
		"half a sample":       {bytes8, `{"core:sample_start": 0.5}`, 0, "", "whole number", 0},
		"a huge header":       {bytes8, `{"core:header_bytes": 9000000000000000000}`, 0, "", "cut short", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			pair := files{"x.sigmf-meta": meta(c.global, c.captures), "x.sigmf-data": "abcdefgh"}
			pair.write(t, ".")
			files{"packed.sigmf": archiveOf(pair)}.write(t, ".")
			for _, name := range []string{"x.sigmf-meta", "packed.sigmf"} {
				r, err := Open(t.Context(), name, Options{Capture: c.capture})
				if c.refusal != "" {
					wantError(t, err, c.refusal)
					continue
				}
				if err != nil {
					t.Fatal(err)
				}
				if got := string(readAll(t, r)); got != c.want || r.Center != c.center {
					t.Errorf("%s: got %q at %v Hz, want %q at %v Hz", name, got, r.Center, c.want, c.center)
				}
			}
		})
	}
}

// archiveOf returns a tar file that has the files in a folder.
func archiveOf(members files) string {
	var b bytes.Buffer
	archive := tar.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		_ = archive.WriteHeader(&tar.Header{Name: "./folder/" + name, Size: int64(len(members[name]))})
		_, _ = archive.Write([]byte(members[name]))
	}
	_ = archive.Close()
	return b.String()
}

func TestSigMFArchiveOfSeveralRecordings(t *testing.T) {
	m := meta(`"core:datatype": "ri8"`, "")
	archive := archiveOf(files{"._a.sigmf-meta": "junk", "a.sigmf-meta": m, "a.sigmf-data": "first", "b.sigmf-meta": m, "b.sigmf-data": "second"})
	r := openBytes(t, "x.sigmf", archive, Options{})
	wantNote(t, r.Notes, "FILE.sigmf:NAME")
	if first, second := readAll(t, r), readAll(t, mustOpen(t, "x.sigmf:b", Options{})); string(first) != "first" || string(second) != "second" {
		t.Errorf("got %q and %q", first, second)
	}
	_, err := Open(t.Context(), "x.sigmf:c", Options{})
	wantError(t, err, `it holds ["folder/a" "folder/b"]`)
}

func TestFormatsThatAreNotReadAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, c := range map[string]struct{ data, words string }{
		"x.h5": {"", "h5py"}, "x.tdms": {"", "nptdms"}, "x.parquet": {"", "read_parquet"}, "x.EDF": {"", "mne"},
		"x.mp3": {"", "ffmpeg"}, "x.ogg": {"", "ffmpeg"}, "x.sigmf.gz": {"", "unpack"},
		"x.w64": {"", "ffmpeg"}, "x.caf": {"", "ffmpeg"}, "x.au": {"", "ffmpeg"},
		"run7": {"\x89HDF\r\n\x1a\n", "an HDF5 file"}, "y.wav": {"OggS............", "an Ogg file"},
	} {
		files{name: c.data}.write(t, ".")
		_, err := Open(t.Context(), name, Options{})
		wantError(t, err, c.words)
		if err != nil && strings.Contains(err.Error(), "--format") {
			t.Errorf("--format cannot help: %v", err)
		}
	}
}

func TestRefusalsNameAWayIn(t *testing.T) {
	t.Chdir(t.TempDir())
	stereo := wavOf(2, 2, chunk("data", "abcd"))
	const blockSizeOffset = 32
	files{"a.h5": "", "mp3.wav": "\xff\xe3\x48\xc4........", "block.wav": stereo[:blockSizeOffset] + "\x03" + stereo[blockSizeOffset+1:]}.write(t, ".")
	for name, words := range map[string]string{"a.h5:/group/x": "an HDF5 file", "mp3.wav": "ffmpeg", "block.wav": "soundfile.write"} {
		_, err := Open(t.Context(), name, Options{})
		wantError(t, err, words)
	}
}
