package recording

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/fftq/fftq/internal/input/strided"
)

// A source is a file that is being opened, in three steps. identify finds its format. describe
// reads its header, to learn what the samples are and where they lie. stream sets up their reader.
type source struct {
	ctx      context.Context
	options  Options
	forLoad  bool // the caller is Load, which has no options and takes at most maxBytes of samples
	maxBytes int

	// identify sets these.
	path   string
	key    string // the array's name in an archive, or ""
	format string

	// describe sets these.
	file         io.ReaderAt // the user's file, or a temporary one
	fileSize     int64
	extentPath   string    // the path of file if jobs may refer to its bytes, and otherwise ""
	decompressor io.Reader // gives the samples, in place of file, if they are compressed
	compressed   *zip.File // what decompressor reads
	start        int64     // the offset of the first sample in file
	sampleBytes  int       // as stored, before convert
	axes         []strided.Axis
	convert      strided.Conversion // nil if the samples need none
	radioChunk   string             // the name of a WAV's chunk that marks I and Q, or ""
	iqCenter     float64            // the centre frequency in that chunk, or 0
	watches      []watch            // of the user's files that samples are still to be read from

	recording Recording // the result, which describe and stream fill in
	closers   []io.Closer
}

// describe opens the file and reads everything but its samples.
func (s *source) describe() error {
	if err := s.describeFormat(); err != nil {
		// A file can have the extension of one format, and be of another.
		return cmp.Or(s.foreignContents(), err)
	}
	if err := s.moveAxis(); err != nil {
		return err
	}
	return s.interpret()
}

func (s *source) describeFormat() error {
	if s.format == "sigmf" {
		return s.describeSigMF()
	}
	if err := s.openFile(s.path); err != nil {
		return err
	}
	switch s.format {
	case "npy":
		return s.describeNpy(s.file, s.fileSize)
	case "npz":
		return s.describeNpz()
	case "mat":
		return s.describeMAT()
	case "wav":
		return s.describeWAV()
	case "flac":
		return s.describeFLAC()
	case "csv":
		return s.describeTable()
	}
	return s.describeRaw()
}

// foreignContents returns an error if the file exists, and is of a format that is not read.
func (s *source) foreignContents() error {
	if s.file == nil {
		return nil
	}
	return foreignFormat(s.path)
}

// interpret settles what the samples stand for: whether they are I and Q, their rate and their centre.
func (s *source) interpret() error {
	if err := s.settleIQ(); err != nil {
		return err
	}
	s.settleTuning()
	return nil
}

// openFile makes path the source's file. A pipe has no random access, so it is first copied to a temporary file.
func (s *source) openFile(path string) error {
	pipe, err := isPipe(path)
	if err != nil {
		return err
	}
	if pipe {
		return s.copyToTempFile(s.openPipe(path))
	}
	f, err := os.Open(path)
	if err != nil {
		return withoutPath(err)
	}
	s.closers = append(s.closers, f)
	info, err := f.Stat()
	if err != nil {
		return err
	}
	s.file, s.fileSize = f, info.Size()
	s.extentPath = path
	s.watches = append(s.watches, newWatch(f, info))
	return nil
}

// withoutPath drops the file's name from an error, since the caller puts that name before every error.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// setInterleavedAxes describes dataBytes of interleaved channels as [channels, samples].
// It leaves out any bytes at the end that do not make a sample of every channel.
func (s *source) setInterleavedAxes(channels int, dataBytes int64) {
	stride := int64(channels * s.sampleBytes)
	s.axes = strided.Axes([]int{channels, int(dataBytes / stride)}, s.sampleBytes, true)
	if extra := dataBytes % stride; extra > 0 {
		s.note("the data ends within a sample; its last %d of %d bytes are left out", extra, dataBytes)
	}
}

// convertedBytes returns the size of all the samples once they are converted.
func (s *source) convertedBytes() int { return strided.Count(s.axes) * s.recording.Array.DType.Size() }

func (s *source) note(format string, args ...any) {
	s.recording.Notes = append(s.recording.Notes, fmt.Sprintf(format, args...))
}

func (s *source) close() error {
	var err error
	for _, c := range s.closers {
		err = errors.Join(err, c.Close())
	}
	s.closers = nil
	return err
}
