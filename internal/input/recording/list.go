package recording

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Listing is what a folder holds. Its paths start with the folder's own, and are sorted within each folder.
type Listing struct {
	Recordings []string // a recording of two files is listed once
	LeftOut    []LeftOut
}

// LeftOut is a file or a subfolder that is not read.
type LeftOut struct{ Path, Why string }

// ListOptions say how far List looks.
type ListOptions struct {
	Recursive    bool
	OutputFolder string // is never entered; may be ""
	Format       string // as in Options; if it is set, only files of that format or of no known one are recordings
}

// List returns the recordings in a folder, and everything else that is there.
func List(dir string, o ListOptions) (*Listing, error) {
	l := &lister{recursive: o.Recursive, format: o.Format}
	l.output, _ = os.Stat(o.OutputFolder) // if it does not exist yet, it cannot be met
	info, err := os.Stat(dir)
	if err == nil {
		err = l.addFolder(dir, []fs.FileInfo{info})
	}
	return &l.Listing, withoutPath(err)
}

type lister struct {
	Listing
	recursive bool
	format    string
	output    fs.FileInfo // may be nil
}

func (l *lister) leaveOut(path, why string) { l.LeftOut = append(l.LeftOut, LeftOut{path, why}) }

// addFolder lists dir, which is the last of the folders that are being listed.
func (l *lister) addFolder(dir string, within []fs.FileInfo) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	companions := map[string]bool{}
	for _, entry := range entries {
		if !isHidden(entry.Name()) {
			companions[companionOf(filepath.Join(dir, entry.Name()))] = true
		}
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !companions[path] {
			l.addEntry(path, within)
		}
	}
	return nil
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

func (l *lister) addEntry(path string, within []fs.FileInfo) {
	// A broken link counts as a file, so that opening it reports the cause.
	info, err := os.Stat(path)
	switch {
	case isHidden(filepath.Base(path)):
		l.leaveOut(path, "it is hidden")
	case err == nil && info.IsDir():
		l.addSubfolder(path, info, within)
	case err == nil && !info.Mode().IsRegular():
		l.leaveOut(path, "it is a pipe, a socket or a device")
	default:
		l.addFile(path)
	}
}

func (l *lister) addFile(path string) {
	own := formatOf(path)
	if l.format != "" && extensionOf(path) == "dat" { // programs use it for text and for raw samples alike
		own = ""
	}
	var foreign error
	if own == "" {
		foreign = foreignFormat(path)
	}
	switch {
	case foreign != nil:
		l.leaveOut(path, foreign.Error())
	case own == "" && l.format == "":
		l.leaveOut(path, "its extension names no format; to read it, give --format")
	case own != "" && l.format != "" && own != l.format:
		l.leaveOut(path, fmt.Sprintf("its extension says %s; to read it as %s, name the file itself", own, l.format))
	default:
		l.Recordings = append(l.Recordings, path)
	}
}

func (l *lister) addSubfolder(path string, info fs.FileInfo, within []fs.FileInfo) {
	isThis := func(other fs.FileInfo) bool { return other != nil && os.SameFile(info, other) }
	switch {
	case isThis(l.output):
		l.leaveOut(path, "it is the folder of the outputs")
	case !l.recursive:
		l.leaveOut(path, "it is a subfolder; --recursive reads it too")
	case slices.ContainsFunc(within, isThis):
		l.leaveOut(path, "it links to a folder that holds it")
	default:
		if err := l.addFolder(path, append(within, info)); err != nil {
			l.leaveOut(path, withoutPath(err).Error())
		}
	}
}

// companionOf returns the other file that is read along with this one, or "".
func companionOf(path string) string {
	if extensionOf(path) == "sigmf-meta" {
		return filepath.Clean(cmp.Or(datasetOf(path), SiblingOf(path, ".sigmf-data")))
	}
	settings, _ := portaPackSettings(path)
	return settings
}

// datasetOf returns the data file that SigMF metadata names, or "".
func datasetOf(metaPath string) string {
	info, err := os.Stat(metaPath)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(metaPath)
	if err != nil {
		return ""
	}
	defer f.Close()
	m, err := parseSigMFMeta(f, info.Size()) // opening the recording reports any error
	if err != nil || m.Global.Dataset == "" || m.Global.Dataset == filepath.Base(metaPath) {
		return ""
	}
	return filepath.Join(filepath.Dir(metaPath), m.Global.Dataset)
}
