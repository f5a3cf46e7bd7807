package recording

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fftq/fftq/internal/input/npy"
	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

const (
	// maxDeflateRatio is the most bytes that one byte can decompress to, with Deflate.
	maxDeflateRatio = 1032
	maxKeysShown    = 20
)

// describeNpy reads the header of a .npy file, which may be a member of an archive. Its offsets count from s.start.
func (s *source) describeNpy(r io.ReaderAt, size int64) error {
	info, err := npy.Parse(r, size)
	if err != nil {
		return err
	}
	s.recording.Array.DType = schema.DType(info.DType)
	s.start += info.Start
	s.sampleBytes = info.Size
	s.axes = info.Axes
	s.convert = info.Convert
	if extra := size - info.Start - int64(strided.Count(info.Axes)*info.Size); extra > 0 {
		s.note("%d bytes follow the array, and are not read; if they are more arrays, save each to a file of its own", extra)
	}
	return nil
}

func (s *source) describeNpz() error {
	zipped, err := zip.NewReader(s.file, s.fileSize)
	if err != nil {
		return fmt.Errorf("not a .npz file, or one that is cut short: %s", err.Error())
	}
	archive := newNpzArchive(zipped.File)
	key, err := s.chooseKey(archive)
	if err != nil {
		return err
	}
	if err := s.describeMember(archive.members[key]); err != nil {
		return err
	}
	s.useSideArrays(archive, key)
	return nil
}

func (s *source) describeMember(member *zip.File) error {
	start, err := member.DataOffset()
	if err != nil {
		return archiveDamaged(err)
	}
	stored, size := member.CompressedSize64, member.UncompressedSize64
	compressed := member.Method != zip.Store
	withinFile := start >= 0 && start <= s.fileSize && stored <= uint64(s.fileSize-start)
	sizesAgree := size == stored || (compressed && size/maxDeflateRatio <= stored)
	if !withinFile || !sizesAgree {
		return fmt.Errorf("the archive is damaged: %.60q claims %d bytes, stored as %d, in a file of %d", member.Name, size, stored, s.fileSize)
	}
	if compressed {
		return s.describeCompressed(member)
	}
	s.start = start
	return s.describeNpy(io.NewSectionReader(s.file, start, int64(size)), int64(size))
}

// describeCompressed reads the header of a compressed member, and sets s.decompressor to give its samples.
func (s *source) describeCompressed(member *zip.File) error {
	size := member.UncompressedSize64
	r, err := member.Open()
	if err != nil {
		return fmt.Errorf("%.60q cannot be read: %s; save it with numpy.savez or savez_compressed", member.Name, err.Error())
	}
	s.closers = append(s.closers, r)
	// The member has no random access, so decompress enough of it for any header.
	head := make([]byte, min(size, npy.MaxStart))
	if _, err := io.ReadFull(&memberReader{src: r, remaining: len(head)}, head); err != nil {
		return err
	}
	if err := s.describeNpy(bytes.NewReader(head), int64(size)); err != nil {
		return err
	}
	s.decompressor = &memberReader{
		src:       io.MultiReader(bytes.NewReader(head[s.start:]), r),
		remaining: strided.Count(s.axes) * s.sampleBytes,
		verify:    true,
	}
	s.compressed = member
	s.extentPath = ""
	return nil
}

// restartDecompressor makes it give the first sample again. It does nothing if there is none.
func (s *source) restartDecompressor() error {
	if s.decompressor == nil {
		return nil
	}
	r, err := s.compressed.Open()
	if err != nil {
		return archiveDamaged(err)
	}
	s.closers = append(s.closers, r)
	if _, err := io.CopyN(io.Discard, r, s.start); err != nil {
		return archiveDamaged(err)
	}
	s.decompressor = &memberReader{src: r, remaining: strided.Count(s.axes) * s.sampleBytes, verify: true}
	return nil
}

// chooseKey returns the key that the user gave or, with none, that of the first signal.
func (s *source) chooseKey(a npzArchive) (string, error) {
	switch {
	case len(a.keys) == 0:
		return "", errors.New("the archive holds no arrays; one from numpy.savez would work")
	case s.key != "" && a.members[s.key] == nil:
		return "", fmt.Errorf("the archive has no array %q; it holds %s", s.key, listOfKeys(a.keys))
	case s.key != "":
		return s.key, nil
	}
	arrays := slices.DeleteFunc(slices.Clone(a.keys), a.isSetting)
	signals := slices.DeleteFunc(slices.Clone(arrays), a.isAxis)
	if len(signals) == 0 {
		signals = arrays
	}
	switch {
	case len(signals) == 0:
		return a.keys[0], nil
	case len(signals) > 1 && s.forLoad:
		return "", fmt.Errorf("the archive holds %s; choose one with FILE.npz:KEY", listOfKeys(a.keys))
	case len(signals) > 1:
		s.note("reading the first of the arrays %s; FILE.npz:KEY chooses another", listOfKeys(signals))
	case len(arrays) > 1 && signals[0] != outputKey:
		s.note("reading %.60q of the arrays %s; FILE.npz:KEY chooses another", signals[0], listOfKeys(arrays))
	}
	return signals[0], nil
}

// listOfKeys formats the names in an archive for a message.
func listOfKeys(keys []string) string {
	list := fmt.Sprintf("%.60q", keys[:min(len(keys), maxKeysShown)])
	if len(keys) > maxKeysShown {
		list += fmt.Sprintf(" and %d more", len(keys)-maxKeysShown)
	}
	return list
}

// decompressToTempFile gives random access to compressed samples. It does nothing if they are not compressed.
func (s *source) decompressToTempFile() error {
	if s.decompressor == nil {
		return nil
	}
	samples := s.decompressor
	s.decompressor = nil
	return s.copyToTempFile(samples)
}

// A memberReader gives an exact number of bytes from a compressed member of an archive.
type memberReader struct {
	src       io.Reader
	remaining int
	// verify makes the reader go on to the member's end before it returns its
	// last bytes, because only then does archive/zip check the checksum.
	verify bool
}

func (m *memberReader) Read(p []byte) (int, error) {
	if m.remaining == 0 {
		return 0, io.EOF
	}
	n, err := m.src.Read(p[:min(len(p), m.remaining)])
	complete := n == m.remaining
	if complete && errors.Is(err, io.EOF) {
		err = nil
	}
	if complete && err == nil && m.verify {
		_, err = io.Copy(io.Discard, m.src)
	}
	if err != nil {
		return 0, archiveDamaged(err)
	}
	m.remaining -= n
	return n, nil
}

// archiveDamaged does not wrap err, since a caller would take io.EOF for the normal end of the samples.
func archiveDamaged(err error) error { return errors.New("the archive is damaged: " + err.Error()) }
