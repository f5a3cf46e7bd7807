package recording

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// splitKey splits a name of the form FILE.npz:KEY, unless a file has that whole name.
// With anyExtension, FILE need not end in .npz.
func splitKey(name string, anyExtension bool) (path, key string) {
	if _, err := os.Lstat(name); err == nil {
		return name, ""
	}
	for i := range len(name) {
		if name[i] == ':' && formatOf(name[:i]) == "npz" {
			return name[:i], name[i+1:]
		}
	}
	colon := strings.LastIndexByte(name, ':')
	if anyExtension && colon >= 0 {
		return name[:colon], name[colon+1:]
	}
	return name, ""
}

// List returns the paths of a folder's files that have a known extension,
// sorted. It leaves out hidden files and subfolders, and lists a SigMF pair only once.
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
		if isSigMFDataWithMeta(path) {
			continue
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths, nil
}

// isSigMFDataWithMeta reports whether path is a SigMF data file that has its metadata file beside it.
func isSigMFDataWithMeta(path string) bool {
	meta, _ := sigmfPair(path)
	if formatOf(path) != "sigmf" || meta == path {
		return false
	}
	_, err := os.Lstat(meta)
	return err == nil
}

// Stem returns the name that an input's outputs start with. That is the input's base name without
// its extension, followed by _ and the key if there is one. Other dots stay, as in "433.92MHz".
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
