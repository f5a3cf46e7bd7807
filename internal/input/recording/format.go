package recording

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// These lists are for messages.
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

// identify sets the path, the key and the format, and checks that the options suit that format.
func (s *source) identify(name string) error {
	s.path, s.key = splitKey(name, s.options.Format == "npz")
	s.format = s.options.Format
	if s.format == "" {
		s.format = formatOf(s.path)
	}
	if s.format != "" {
		return s.checkOptions()
	}

	// The format is unknown. But if the file is missing or is a folder, that is the more useful error.
	if _, err := isPipe(s.path); err != nil {
		return err
	}
	switch ext := filepath.Ext(s.path); {
	case strings.EqualFold(ext, ".sigmf"):
		return errors.New("a SigMF archive is not read; unpack it with tar xf, and give the .sigmf-meta file")
	case s.forLoad:
		return fmt.Errorf("the extension %q names no format; use .npy, .npz, .wav, .csv, or a raw one such as .f32", ext)
	case s.path == stdin:
		return errors.New("standard input needs --format: " + allFormats)
	default:
		return fmt.Errorf("the extension %q names no format; give --format: %s", ext, allFormats)
	}
}

func (s *source) checkOptions() error {
	o := s.options
	raw := rawType(s.format) != ""
	numpy := s.format == "npy" || s.format == "npz"
	table := s.format == "csv"
	if !raw && !numpy && !table && s.format != "wav" && s.format != "sigmf" {
		return fmt.Errorf("--format is %q; use %s", s.format, allFormats)
	}
	for _, c := range []struct {
		flag, meantFor string
		given, applies bool
	}{
		{"--shape", "raw samples", o.Shape != nil, raw},
		{"--order", "raw samples", o.Order != "", raw},
		{"--offset", "raw samples", o.Offset != 0, raw},
		{"--axis", "NumPy arrays and raw samples", o.Axis != nil, raw || numpy},
		{"--columns", "tables", len(o.Table.Columns) > 0, table},
		{"--time-column", "tables", o.Table.TimeColumn != "", table},
		{"--skip-rows", "tables", o.Table.SkipRows != nil, table},
		{"a :KEY", "npz archives", s.key != "", s.format == "npz"},
	} {
		if c.given && !c.applies {
			return fmt.Errorf("%s is for %s, and this is read as %s", c.flag, c.meantFor, s.format)
		}
	}
	if o.Length < 0 {
		return fmt.Errorf("--length is %d; it must be 1 or more", o.Length)
	}
	return checkRawOptions(o)
}
