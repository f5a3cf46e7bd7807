package recording

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	rawFormats = "cu8, cs8, cs16, cf32, cf64, f32 or f64"
	allFormats = "npy, npz, wav, sigmf, csv, or for raw samples " + rawFormats
)

// formatOf returns the format that a file's extension stands for, or "".
func formatOf(path string) string {
	switch ext := strings.TrimPrefix(strings.ToLower(filepath.Ext(path)), "."); ext {
	case "npy", "npz", "cu8", "cs8", "cs16", "cf32", "cf64", "f32", "f64":
		return ext
	case "wav", "wave", "rf64", "bwf":
		return "wav"
	case "sigmf-meta", "sigmf-data":
		return "sigmf"
	case "csv", "tsv", "txt", "lvm", "dat":
		return "csv"
	case "sc8", "ci8":
		return "cs8"
	case "sc16", "ci16":
		return "cs16"
	case "cfile", "fc32":
		return "cf32"
	case "fc64":
		return "cf64"
	}
	return ""
}

// splitKey splits FILE.npz:KEY, unless a file has that very name. With anyFile, FILE may have any extension.
func splitKey(name string, anyFile bool) (path, key string) {
	if _, err := os.Lstat(name); err == nil {
		return name, ""
	}
	for i := range len(name) {
		if name[i] == ':' && formatOf(name[:i]) == "npz" {
			return name[:i], name[i+1:]
		}
	}
	if i := strings.LastIndexByte(name, ':'); anyFile && i >= 0 {
		return name[:i], name[i+1:]
	}
	return name, ""
}

// identify settles the path and the format, and checks the options against them.
func (s *source) identify(name string) error {
	s.path, s.key = splitKey(name, s.options.Format == "npz")
	if s.format = s.options.Format; s.format == "" {
		s.format = formatOf(s.path)
	}
	if s.format != "" {
		return s.checkOptions()
	}
	if _, err := isPipe(s.path); err != nil {
		return err
	}
	switch ext := filepath.Ext(s.path); {
	case strings.EqualFold(ext, ".sigmf"):
		return errors.New("a SigMF archive is not read; unpack it with tar xf, and give the .sigmf-meta file")
	case s.whole:
		return fmt.Errorf("the extension %q names no format; use .npy, .npz, .wav, .csv, or a raw one such as .f32", ext)
	case s.path == stdin:
		return errors.New("standard input needs --format: " + allFormats)
	default:
		return fmt.Errorf("the extension %q names no format; give --format: %s", ext, allFormats)
	}
}

func (s *source) checkOptions() error {
	o, raw := s.options, rawType(s.format) != ""
	numpy, text := s.format == "npy" || s.format == "npz", s.format == "csv"
	if !raw && !numpy && !text && s.format != "wav" && s.format != "sigmf" {
		return fmt.Errorf("--format is %q; use %s", s.format, allFormats)
	}
	for _, c := range []struct {
		flag, use      string
		given, applies bool
	}{
		{"--shape", "raw samples", o.Shape != nil, raw},
		{"--order", "raw samples", o.Order != "", raw},
		{"--offset", "raw samples", o.Offset != 0, raw},
		{"--axis", "NumPy arrays and raw samples", o.Axis != nil, raw || numpy},
		{"--columns", "tables", len(o.Table.Columns) > 0, text},
		{"--time-column", "tables", o.Table.TimeColumn != "", text},
		{"--skip-rows", "tables", o.Table.SkipRows != nil, text},
		{"a :KEY", "npz archives", s.key != "", s.format == "npz"},
	} {
		if c.given && !c.applies {
			return fmt.Errorf("%s is for %s, and this is read as %s", c.flag, c.use, s.format)
		}
	}
	if o.Length < 0 {
		return fmt.Errorf("--length is %d; it must be 1 or more", o.Length)
	}
	return checkRawOptions(o)
}

// List returns the paths of a folder's files that have a known extension,
// sorted. It leaves out hidden files and subfolders, and gives a SigMF pair once.
func List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, withoutPath(err)
	}
	var paths []string
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		if strings.HasPrefix(e.Name(), ".") || formatOf(path) == "" {
			continue
		}
		// A broken link is kept, so that it is reported and not silently missed.
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			continue
		}
		if meta, _ := sigmfPair(path); formatOf(path) == "sigmf" && meta != path {
			if _, err := os.Lstat(meta); err == nil {
				continue
			}
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths, nil
}

// Stem returns a name for what is made from name: its base without the
// extension, then _ and the key if it has one. Other dots stay, as in "433.92MHz".
func Stem(name string) string {
	if name == stdin {
		return "stdin"
	}
	path, key := splitKey(name, false)
	stem := filepath.Base(path)
	if ext := filepath.Ext(stem); ext != stem {
		stem = strings.TrimSuffix(stem, ext)
	}
	if key != "" {
		stem += "_" + strings.ReplaceAll(key, "/", "_")
	}
	return stem
}
