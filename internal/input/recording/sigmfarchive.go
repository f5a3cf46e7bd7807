package recording

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// maxArchiveMembers bounds the list of an archive's files.
const maxArchiveMembers = 100_000

// describeSigMFArchive reads a recording where it lies in a tar file.
func (s *source) describeSigMFArchive() error {
	if err := s.openFile(s.path); err != nil {
		return err
	}
	members, err := s.listArchive()
	if err != nil {
		return err
	}
	stem, err := s.chooseRecording(members)
	if err != nil {
		return err
	}
	meta := members[stem+".sigmf-meta"]
	m, err := parseSigMFMeta(io.NewSectionReader(s.file, meta.start, meta.end-meta.start), meta.end-meta.start)
	if err != nil {
		return err
	}
	dataName := stem + ".sigmf-data"
	if m.Global.Dataset != "" {
		dataName = path.Join(path.Dir(stem), m.Global.Dataset)
	}
	data, found := members[dataName]
	if !found {
		return fmt.Errorf("the archive has no plain file %.200q beside the metadata; if that is a link or a sparse file, unpack the archive with tar xf", dataName)
	}
	return s.useSigMF(m, data)
}

// listArchive returns where the archive's plain files lie, by their names.
func (s *source) listArchive() (map[string]span, error) {
	file := io.NewSectionReader(s.file, 0, s.fileSize)
	archive := tar.NewReader(file)
	members := map[string]span{}
	for len(members) < maxArchiveMembers {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return members, nil
		}
		if err != nil {
			return nil, fmt.Errorf("not a SigMF archive, or one that is cut short or compressed (%s); try to unpack it with tar xf, and give the .sigmf-meta file", err.Error())
		}
		start, _ := file.Seek(0, io.SeekCurrent) // it cannot fail
		_, isSparse := header.PAXRecords["GNU.sparse.size"]
		isSparse = isSparse || header.PAXRecords["GNU.sparse.major"] != ""
		if header.Typeflag == tar.TypeReg && !isSparse && header.Size <= s.fileSize-start {
			members[path.Clean(header.Name)] = span{start, start + header.Size}
		}
	}
	return nil, fmt.Errorf("the archive has over %d files; unpack it with tar xf, and give the folder", maxArchiveMembers)
}

// chooseRecording returns the path, without its extension, of the recording that the key names. With no key it is the first.
func (s *source) chooseRecording(members map[string]span) (string, error) {
	var stems []string
	for name := range members {
		stem, isMeta := strings.CutSuffix(name, ".sigmf-meta")
		if isMeta && !strings.HasPrefix(path.Base(name), ".") { // macOS adds a hidden twin of each file
			stems = append(stems, stem)
		}
	}
	slices.Sort(stems)
	switch {
	case len(stems) == 0:
		return "", errors.New("the archive holds no .sigmf-meta file")
	case s.key != "":
		i := slices.IndexFunc(stems, func(stem string) bool { return stem == s.key || path.Base(stem) == s.key })
		if i < 0 {
			return "", fmt.Errorf("the archive has no recording %.60q; it holds %s", s.key, listOfKeys(stems))
		}
		return stems[i], nil
	case len(stems) > 1 && s.forLoad:
		return "", fmt.Errorf("the archive holds %s; choose one with FILE.sigmf:NAME", listOfKeys(stems))
	case len(stems) > 1:
		s.note("reading the first of the recordings %s; FILE.sigmf:NAME chooses another", listOfKeys(stems))
	}
	return stems[0], nil
}
