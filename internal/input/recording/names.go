package recording

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// splitKey splits a name of the form FILE.npz:KEY, FILE.mat:NAME or FILE.sigmf:NAME, unless a file has that whole name.
// It also splits a name such as FILE.h5:NAME, so that the refusal can name the format. With anyExtension, FILE may have any extension.
func splitKey(name string, anyExtension bool) (path, key string) {
	if _, err := os.Lstat(name); err == nil {
		return name, ""
	}
	for i := range len(name) {
		if name[i] != ':' {
			continue
		}
		path = name[:i]
		if slices.Contains([]string{"npz", "mat", "sigmf"}, extensionOf(path)) || hasForeignExtension(path) {
			return path, name[i+1:]
		}
	}
	colon := strings.LastIndexByte(name, ':')
	if anyExtension && colon >= 0 {
		return name[:colon], name[colon+1:]
	}
	return name, ""
}

// SameFormat reports whether two names stand for one format. Two extensions that name no format must be equal.
func SameFormat(a, b string) bool {
	kind := func(name string) string {
		path, _ := splitKey(name, false)
		return cmp.Or(formatOf(path), extensionOf(path))
	}
	return kind(a) == kind(b)
}

// SiblingOf returns a path with another extension. That is in capitals if the path's own is.
func SiblingOf(path, extension string) string {
	own := filepath.Ext(path)
	switch {
	case strings.EqualFold(own, extension):
		return path
	case own != strings.ToLower(own) && own == strings.ToUpper(own):
		extension = strings.ToUpper(extension)
	}
	return strings.TrimSuffix(path, own) + extension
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
