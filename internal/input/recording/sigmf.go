package recording

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

// sigmfType splits a datatype such as "ci16_le" into real or complex, the type of a number, and the byte order.
var sigmfType = regexp.MustCompile(`^([rc])(f32|f64|[iu](?:8|16|32))(_le|_be)?$`)

// sigmfPair returns both files of a recording, given either or their common stem.
func sigmfPair(path string) (meta, data string) {
	if formatOf(path) != "sigmf" {
		path += ".sigmf-meta"
	}
	return SiblingOf(path, ".sigmf-meta"), SiblingOf(path, ".sigmf-data")
}

func (s *source) describeSigMF() error {
	if s.path == stdin {
		return errors.New("a SigMF recording is two files, and cannot come from standard input; for its samples alone give --format: " + rawFormats)
	}
	if extensionOf(s.path) == "sigmf" {
		return s.describeSigMFArchive()
	}
	metaPath, dataPath := sigmfPair(s.path)
	m, err := s.readSigMFMeta(metaPath)
	if err != nil {
		return err
	}
	if m.Global.Dataset != "" {
		// filepath.Join would shorten "./-" to "-", which means standard input.
		dataPath = filepath.Dir(metaPath) + string(filepath.Separator) + m.Global.Dataset
	}
	s.watches = nil // the metadata has been read, and may now gain annotations
	err = s.openFile(dataPath)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no data file %.200q beside the metadata", filepath.Base(dataPath))
	}
	if err != nil {
		return fmt.Errorf("the data file %.200q: %w", filepath.Base(dataPath), err)
	}
	return s.useSigMF(m, span{0, s.fileSize})
}

// useSigMF describes a recording whose data file is that range of the source's file.
func (s *source) useSigMF(m *sigmfMeta, data span) error {
	if err := s.useSigMFType(m.Global.Datatype); err != nil {
		return err
	}
	s.recording.Rate = m.Global.SampleRate
	return s.useCaptures(m, data)
}

func (s *source) readSigMFMeta(path string) (*sigmfMeta, error) {
	if err := s.openFile(path); err != nil {
		// The advice below is for a user who named a data file that exists.
		_, namedFileErr := isPipe(s.path)
		if path == s.path || namedFileErr != nil {
			return nil, err
		}
		return nil, fmt.Errorf("its metadata %q: %w; to read the samples alone give --format: %s", filepath.Base(path), err, rawFormats)
	}
	return parseSigMFMeta(io.NewSectionReader(s.file, 0, s.fileSize), s.fileSize)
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
