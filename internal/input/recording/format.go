package recording

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// These lists are for messages.
const (
	rawFormats = "cu8, cs8, cu16, cs16, cs32, cf32 or cf64 for I/Q, and u8, s8, u16, s16, s32, f32 or f64 for real numbers"
	allFormats = "npy, npz, mat, wav, flac, sigmf, csv, or a raw one: " + rawFormats
)

// extensionOf returns a file's extension, in lower case and with no dot.
func extensionOf(path string) string {
	return strings.TrimPrefix(strings.ToLower(filepath.Ext(path)), ".")
}

// formatOf returns the format that a file's name stands for, or "".
func formatOf(path string) string {
	switch ext := extensionOf(path); ext {
	case "npy", "npz", "mat", "flac":
		return ext
	case "wav", "wave", "rf64", "bwf":
		return "wav"
	case "sigmf-meta", "sigmf-data", "sigmf":
		return "sigmf"
	case "csv", "tsv", "txt", "lvm", "dat":
		return "csv"
	// The number in URH's extensions counts the bits of I and Q together.
	case "complex16u":
		return "cu8"
	case "sc8", "ci8", "c8", "complex16s":
		return "cs8"
	case "complex32u":
		return "cu16"
	case "sc16", "ci16", "c16", "complex32s":
		return "cs16"
	case "sc32", "ci32":
		return "cs32"
	case "cfile", "fc32", "complex":
		return "cf32"
	case "fc64":
		return "cf64"
	case "raw":
		if gqrxName.MatchString(filepath.Base(path)) {
			return "cf32"
		}
	default:
		if rawType(ext) != "" {
			return ext
		}
	}
	return ""
}

// isArrayFormat reports whether a format's files state a shape, and not which axis is time.
func isArrayFormat(format string) bool { return format == "npy" || format == "npz" || format == "mat" }

// identify sets the path, the key and the format, and checks that the options suit that format.
func (s *source) identify(name string) error {
	s.format = s.options.Format
	s.path, s.key = splitKey(name, s.format == "npz" || s.format == "mat")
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
	if err := foreignFormat(s.path); err != nil {
		return err
	}
	switch ext := filepath.Ext(s.path); {
	case s.forLoad:
		return fmt.Errorf("the extension %q names no format; use .npy, .npz, .mat, .wav, .csv, or a raw one such as .f32", ext)
	case s.path == stdin:
		return errors.New("standard input needs --format: " + allFormats)
	default:
		return fmt.Errorf("the extension %q names no format; give --format: %s", ext, allFormats)
	}
}

func (s *source) checkOptions() error {
	o := s.options
	raw := rawType(s.format) != ""
	array := isArrayFormat(s.format)
	audio := s.format == "wav" || s.format == "flac"
	table := s.format == "csv"
	if !raw && !array && !audio && !table && s.format != "sigmf" {
		return fmt.Errorf("--format is %q; use %s", s.format, allFormats)
	}
	for _, c := range []struct {
		flag, meantFor string
		given, applies bool
	}{
		{"--shape", "raw samples", o.Shape != nil, raw},
		{"--order", "raw samples", o.Order != "", raw},
		{"--offset", "raw samples", o.Offset != 0, raw},
		{"--axis", "NumPy and MATLAB arrays and raw samples", o.Axis != nil, raw || array},
		{"--ignore-length", "WAV files", o.IgnoreLength, s.format == "wav"},
		{"--capture", "SigMF recordings", o.Capture != 0, s.format == "sigmf"},
		{"--columns", "tables", len(o.Table.Columns) > 0, table},
		{"--time-column", "tables", o.Table.TimeColumn != "", table},
		{"--skip-rows", "tables", o.Table.SkipRows != nil, table},
		{"--encoding", "tables", o.Table.Encoding != "", table},
		{"a :NAME", ".npz, .mat and .sigmf files", s.key != "", s.format == "npz" || s.format == "mat" || s.format == "sigmf"},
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
