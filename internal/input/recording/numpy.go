package recording

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fftq/fftq/internal/input/npy"
	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

const (
	// maxInflation is the most that Deflate can make of one byte.
	maxInflation = 1032
	maxKeysShown = 20
)

func (s *source) describeNpy(r io.ReaderAt, size int64) error {
	info, err := npy.Parse(r, size)
	if err != nil {
		return err
	}
	s.Array.DType = schema.DType(info.DType)
	s.start += info.Start
	s.size, s.axes, s.convert = info.Size, info.Axes, info.Convert
	return nil
}

func (s *source) describeNpz() error {
	archive, err := zip.NewReader(s.file, s.fileSize)
	if err != nil {
		return fmt.Errorf("not a .npz file, or one that is cut short: %s", err.Error())
	}
	member, err := s.chooseMember(archive.File)
	if err != nil {
		return err
	}
	start, err := member.DataOffset()
	if err != nil {
		return damaged(err)
	}
	stored, size := member.CompressedSize64, member.UncompressedSize64
	if start < 0 || start > s.fileSize || stored > uint64(s.fileSize-start) ||
		size/maxInflation > stored || member.Method == zip.Store && size != stored {
		return fmt.Errorf("the archive is damaged: %.60q claims %d bytes, stored as %d, in a file of %d", member.Name, size, stored, s.fileSize)
	}
	if member.Method == zip.Store {
		s.start = start
		return s.describeNpy(io.NewSectionReader(s.file, start, int64(size)), int64(size))
	}

	r, err := member.Open()
	if err != nil {
		return fmt.Errorf("%.60q cannot be read: %s; save it with numpy.savez or savez_compressed", member.Name, err.Error())
	}
	s.closers = append(s.closers, r)
	head := make([]byte, min(size, npy.MaxStart))
	if _, err := io.ReadFull(&inflater{r, len(head), false}, head); err != nil {
		return err
	}
	if err := s.describeNpy(bytes.NewReader(head), int64(size)); err != nil {
		return err
	}
	s.inflating = &inflater{io.MultiReader(bytes.NewReader(head[s.start:]), r), strided.Count(s.axes) * s.size, true}
	s.extentPath = ""
	return nil
}

func (s *source) chooseMember(files []*zip.File) (*zip.File, error) {
	var keys []string
	var arrays []*zip.File
	for _, f := range files {
		if key, ok := strings.CutSuffix(f.Name, ".npy"); ok {
			keys, arrays = append(keys, key), append(arrays, f)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("the archive holds no arrays; one from numpy.savez would work")
	}
	list := fmt.Sprintf("%.60q", keys[:min(len(keys), maxKeysShown)])
	if len(keys) > maxKeysShown {
		list += fmt.Sprintf(" and %d more", len(keys)-maxKeysShown)
	}
	switch {
	case s.key != "":
		if i := slices.Index(keys, s.key); i >= 0 {
			return arrays[i], nil
		}
		return nil, fmt.Errorf("the archive has no array %q; it holds %s", s.key, list)
	case len(keys) > 1 && s.whole:
		return nil, fmt.Errorf("the archive holds %s; choose one with FILE.npz:KEY", list)
	case len(keys) > 1:
		s.note("reading the first of the arrays %s; FILE.npz:KEY chooses another", list)
	}
	return arrays[0], nil
}

// inflate gives random access to a compressed member, if that is what the source is.
func (s *source) inflate() error {
	if s.inflating == nil {
		return nil
	}
	return s.spoolFrom(s.inflating)
}

// An inflater gives exactly the next bytes of a compressed member.
type inflater struct {
	src  io.Reader
	left int
	last bool // read on to the end, where the checksum is, before giving the last bytes
}

func (f *inflater) Read(p []byte) (int, error) {
	if f.left == 0 {
		return 0, io.EOF
	}
	n, err := f.src.Read(p[:min(len(p), f.left)])
	if n == f.left && errors.Is(err, io.EOF) {
		err = nil
	}
	if n == f.left && err == nil && f.last {
		_, err = io.Copy(io.Discard, f.src)
	}
	if err != nil {
		return 0, damaged(err)
	}
	f.left -= n
	return n, nil
}

// damaged does not wrap err, since a caller would take io.EOF for the end of the samples.
func damaged(err error) error { return errors.New("the archive is damaged: " + err.Error()) }
