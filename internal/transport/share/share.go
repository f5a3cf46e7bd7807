// Package share reads and writes the files that jobs name. A share is a folder
// with a name, and nothing outside it can be reached, by ".." or by a link.
package share

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/fftq/fftq/schema"
)

// Set is one machine's shares: folders by their names. A writable one can be read too.
type Set struct{ Readable, Writable map[string]string }

const maxPathBytes = 1024 // as in schema

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Check refuses a name that is odd or given twice, and a folder that cannot be opened.
func (s Set) Check() error {
	for _, shares := range []map[string]string{s.Readable, s.Writable} {
		for name, dir := range shares {
			if !validName.MatchString(name) {
				return fmt.Errorf("the share's name %q must be 1 to 64 letters, digits, _ and -", name)
			}
			root, err := os.OpenRoot(dir)
			if err != nil {
				return fmt.Errorf("share %s: %w", name, err)
			}
			_ = root.Close() // it was only opened
			if other := cmp.Or(s.Readable[name], dir); other != dir {
				return fmt.Errorf("share %s is both %s and %s", name, other, dir)
			}
		}
	}
	return nil
}

// Locate returns the name in a share of a file on this machine, or nil if it lies in none.
func (s Set) Locate(path string, write bool) *schema.File {
	shares := map[string]string{}
	if maps.Copy(shares, s.Writable); !write {
		maps.Copy(shares, s.Readable)
	}
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		within, err := filepath.Rel(resolved(shares[name]), resolved(path))
		if err != nil || !filepath.IsLocal(within) || len(within) > maxPathBytes {
			continue
		}
		f := &schema.File{Share: name, Path: filepath.ToSlash(within)}
		file, info, err := s.open(f, write)
		if err != nil {
			continue
		}
		if _ = file.Close(); !write { // nothing was written
			f.Size, f.Modified = int(info.Size()), int(info.ModTime().UnixMicro())
		}
		return f
	}
	return nil
}

// resolved returns "" for a path that leads nowhere.
func resolved(path string) string {
	// Abs would clean the path first, and "link/.." is not ".".
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

func refusal(code schema.Code, f *schema.File, format string, args ...any) error {
	return &schema.Error{Code: code, Message: fmt.Sprintf("%.200q in share %.64q: %s", f.Path, f.Share, fmt.Sprintf(format, args...))}
}

// cause leaves out the path, which would tell a client where the share is.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// open opens the share anew each time, so that it may be mounted again.
func (s Set) open(f *schema.File, write bool) (*os.File, fs.FileInfo, error) {
	dir, flag, mode := cmp.Or(s.Writable[f.Share], s.Readable[f.Share]), "--share", os.O_RDONLY
	if write {
		dir, flag, mode = s.Writable[f.Share], "--share-writable", os.O_RDWR
	}
	if dir == "" {
		return nil, nil, &schema.Error{Code: schema.Denied, Message: fmt.Sprintf(
			"a worker lacks the share %.64q; start every worker with %s NAME=DIR, or submit without that flag", f.Share, flag)}
	}
	root, err := os.OpenRoot(dir)
	var file *os.File
	if err == nil {
		defer root.Close()
		file, err = root.OpenFile(f.Path, mode|syscall.O_NONBLOCK, 0) // or a named pipe would wait for its writer
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil, refusal(schema.NotFound, f, "%v", cause(err))
	} else if err != nil {
		return nil, nil, refusal(schema.Denied, f, "%v", cause(err))
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		err = refusal(schema.NotFound, f, "%v", cause(err))
	case !info.Mode().IsRegular():
		err = refusal(schema.Denied, f, "it is not a regular file")
	case write:
		err = claim(root, f, file, info)
	}
	if err == nil && int64(f.Offset)+int64(f.Bytes) > info.Size() {
		err = refusal(schema.NotFound, f, "it has %d bytes, and the job needs %d", info.Size(), f.Offset+f.Bytes)
	}
	if err != nil {
		_ = file.Close() // nothing was written
		return nil, nil, err
	}
	return file, info, nil
}
