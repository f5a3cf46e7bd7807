package recording

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

const (
	maxMetadataBytes = 256 << 20
	maxChannels      = 1 << 16
)

// sigmfType splits a datatype such as "ci16_le" into real or complex, the type of a number, and the byte order.
var sigmfType = regexp.MustCompile(`^([rc])(f32|f64|[iu](?:8|16|32))(_le|_be)?$`)

// sigmfMeta is the part of the metadata that says how to read the samples.
type sigmfMeta struct {
	Global struct {
		Datatype      string  `json:"core:datatype"`
		SampleRate    float64 `json:"core:sample_rate"`
		Channels      int     `json:"core:num_channels"`
		Dataset       string  `json:"core:dataset"`
		TrailingBytes int64   `json:"core:trailing_bytes"`
		MetadataOnly  bool    `json:"core:metadata_only"`
	}
	Captures []struct {
		SampleStart float64  `json:"core:sample_start"`
		Frequency   *float64 `json:"core:frequency"`
		HeaderBytes int64    `json:"core:header_bytes"`
	}
}

// sigmfPair returns both files of a recording, given either or their common stem.
func sigmfPair(path string) (meta, data string) {
	stem, ext := path, ""
	if formatOf(path) == "sigmf" {
		ext = filepath.Ext(path)
		stem = strings.TrimSuffix(path, ext)
	}
	// A file name keeps its case, and the other file's extension is in capitals if this one's is.
	withExtension := func(want string) string {
		switch {
		case strings.EqualFold(ext, want):
			return path
		case ext != strings.ToLower(ext) && ext == strings.ToUpper(ext):
			return stem + strings.ToUpper(want)
		}
		return stem + want
	}
	return withExtension(".sigmf-meta"), withExtension(".sigmf-data")
}

func (s *source) describeSigMF() error {
	if s.path == stdin {
		return errors.New("a SigMF recording is two files, and cannot come from standard input; for its samples alone give --format " + rawFormats)
	}
	metaPath, dataPath := sigmfPair(s.path)
	m, err := s.readSigMFMeta(metaPath)
	if err != nil {
		return err
	}
	g := m.Global
	switch {
	case g.MetadataOnly:
		return errors.New("the recording has no samples: core:metadata_only is set")
	case g.Channels < 1 || g.Channels > maxChannels:
		return fmt.Errorf("core:num_channels is %d; 1 to %d are read", g.Channels, maxChannels)
	case g.SampleRate < 0:
		return fmt.Errorf("core:sample_rate is %g; it must be positive", g.SampleRate)
	case g.Dataset != "" && g.Dataset != filepath.Base(g.Dataset):
		return fmt.Errorf("core:dataset is %.80q; it must name a file beside the metadata, with no folder", g.Dataset)
	case g.Dataset != "":
		// filepath.Join would shorten "./-" to "-", which means standard input.
		dataPath = filepath.Dir(metaPath) + string(filepath.Separator) + g.Dataset
	}
	if err := s.useSigMFType(g.Datatype); err != nil {
		return err
	}
	headerBytes, err := s.useCaptures(m)
	if err != nil {
		return err
	}
	err = s.openFile(dataPath)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no data file %.200q beside the metadata", filepath.Base(dataPath))
	}
	if err != nil {
		return fmt.Errorf("the data file %.200q: %w", filepath.Base(dataPath), err)
	}
	if headerBytes < 0 || g.TrailingBytes < 0 || g.TrailingBytes > s.fileSize-headerBytes {
		return fmt.Errorf("core:header_bytes is %d and core:trailing_bytes is %d, and the data file has %d bytes", headerBytes, g.TrailingBytes, s.fileSize)
	}
	s.recording.Rate = g.SampleRate
	s.start = headerBytes
	s.setInterleavedAxes(g.Channels, s.fileSize-headerBytes-g.TrailingBytes)
	return nil
}

func (s *source) readSigMFMeta(path string) (*sigmfMeta, error) {
	if err := s.openFile(path); err != nil {
		// The advice below is for a user who named a data file that exists.
		_, namedFileErr := isPipe(s.path)
		if path == s.path || namedFileErr != nil {
			return nil, err
		}
		return nil, fmt.Errorf("its metadata %q: %w; to read the samples alone give --format %s", filepath.Base(path), err, rawFormats)
	}
	if s.fileSize > maxMetadataBytes {
		return nil, fmt.Errorf("the metadata has %d bytes; at most %d are read", s.fileSize, maxMetadataBytes)
	}
	var m sigmfMeta
	m.Global.Channels = 1
	if err := json.NewDecoder(io.NewSectionReader(s.file, 0, s.fileSize)).Decode(&m); err != nil {
		return nil, fmt.Errorf("the metadata is not SigMF's JSON: %s", err.Error())
	}
	return &m, nil
}

func (s *source) useSigMFType(datatype string) error {
	invalid := fmt.Errorf("core:datatype is %.40q; SigMF's are r or c, then i8, u8, or one of f32, f64, i16, u16, i32 and u32 with _le or _be", datatype)
	match := sigmfType.FindStringSubmatch(datatype)
	if match == nil {
		return invalid
	}
	isComplex := match[1] == "c"
	letter, bits := match[2][0], match[2][1:]
	byteOrder := match[3]
	if byteOrder == "" && bits != "8" {
		return invalid
	}

	names := map[byte]string{'f': "float", 'i': "int", 'u': "uint"}
	number := schema.DType(names[letter] + bits)
	t := number
	if isComplex {
		t = complexOf(number)
	}
	s.recording.Array = fullScale(t)
	s.recording.IQ = isComplex
	s.sampleBytes = t.Size()
	if byteOrder == "_be" && number.Size() > 1 {
		s.convert = func(p []byte) []byte { return strided.Swap(p, number.Size()) }
	}
	return nil
}

// complexOf returns the type of a pair of numbers of type t.
func complexOf(t schema.DType) schema.DType {
	switch t {
	case schema.Float32:
		return schema.Complex64
	case schema.Float64:
		return schema.Complex128
	}
	return "c" + t
}

// useCaptures sets the centre frequency, and returns the number of bytes before the first sample.
func (s *source) useCaptures(m *sigmfMeta) (headerBytes int64, err error) {
	notedChange := false
	for i, c := range m.Captures {
		if c.HeaderBytes != 0 {
			if i > 0 || c.SampleStart != 0 {
				return 0, fmt.Errorf("capture %d has core:header_bytes, which puts a header among the samples; only one before them all is skipped", i)
			}
			headerBytes = c.HeaderBytes
		}
		if c.Frequency == nil {
			continue
		}
		switch {
		case i == 0:
			s.recording.Center = *c.Frequency
		case *c.Frequency != s.recording.Center && !notedChange:
			notedChange = true
			s.note("the centre frequency changes to %.12g Hz at sample %.0f; the first capture's, %.12g Hz, is used throughout", *c.Frequency, c.SampleStart, s.recording.Center)
		}
	}
	return headerBytes, nil
}
