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

// Check refuses a name that is malformed or given to two folders, and a folder that cannot be opened.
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
			if other := s.Readable[name]; other != "" && other != dir {
				return fmt.Errorf("share %s is both %s and %s", name, other, dir)
			}
		}
	}
	return nil
}

// Locate returns the name in a share of a file on this machine, or nil if it lies in none.
func (s Set) Locate(path string, write bool) *schema.File {
	shares := map[string]string{}
	maps.Copy(shares, s.Writable)
	if !write {
		maps.Copy(shares, s.Readable)
	}
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		within, err := filepath.Rel(realPath(shares[name]), realPath(path))
		if err != nil || !filepath.IsLocal(within) || len(within) > maxPathBytes {
			continue
		}
		f := &schema.File{Share: name, Path: filepath.ToSlash(within)}
		file, info, err := s.open(f, write)
		if err != nil {
			continue
		}
		_ = file.Close() // nothing was written
		if !write {
			f.Size = int(info.Size())
			f.Modified = int(info.ModTime().UnixMicro())
		}
		return f
	}
	return nil
}

// realPath returns the absolute path with its links followed, or "" if it leads nowhere.
func realPath(path string) string {
	// filepath.Abs would turn "link/.." into "." before the link is followed.
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

func refusal(code schema.Code, f *schema.File, format string, args ...any) error {
	return &schema.Error{Code: code, Message: fmt.Sprintf("%.200q in share %.64q: %s", f.Path, f.Share, fmt.Sprintf(format, args...))}
}

// withoutPath strips an error of its path, which would tell a client where the share is.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// open opens the file that f names, and checks that it is fit to be read or written.
// It opens the share's folder on each call, so that the folder can be mounted again while a worker runs.
func (s Set) open(f *schema.File, write bool) (*os.File, fs.FileInfo, error) {
	dir, err := s.folder(f.Share, write)
	if err != nil {
		return nil, nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nil, openRefusal(f, err)
	}
	defer root.Close()

	mode := os.O_RDONLY
	if write {
		mode = os.O_RDWR
	}
	file, err := root.OpenFile(f.Path, mode|syscall.O_NONBLOCK, 0) // or a named pipe would wait for its writer
	if err != nil {
		return nil, nil, openRefusal(f, err)
	}
	info, err := checkOpened(root, f, file, write)
	if err != nil {
		_ = file.Close() // nothing was written
		return nil, nil, err
	}
	return file, info, nil
}

// folder returns the folder of a share that may be read, or written.
func (s Set) folder(share string, write bool) (string, error) {
	dir := s.Writable[share]
	flag := "--share-writable"
	if !write {
		dir = cmp.Or(dir, s.Readable[share])
		flag = "--share"
	}
	if dir == "" {
		return "", &schema.Error{Code: schema.Denied, Message: fmt.Sprintf(
			"a worker lacks the share %.64q; start every worker with %s NAME=DIR, or submit without that flag", share, flag)}
	}
	return dir, nil
}

func openRefusal(f *schema.File, err error) error {
	code := schema.Denied
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		code = schema.NotFound
	}
	return refusal(code, f, "%v", withoutPath(err))
}

// checkOpened refuses a file that is not regular, is too short, or may not be written.
func checkOpened(root *os.Root, f *schema.File, file *os.File, write bool) (fs.FileInfo, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, refusal(schema.NotFound, f, "%v", withoutPath(err))
	}
	if !info.Mode().IsRegular() {
		return nil, refusal(schema.Denied, f, "it is not a regular file")
	}
	if write {
		if err := lockOutput(root, f, file, info); err != nil {
			return nil, err
		}
	}
	if int64(f.Offset)+int64(f.Bytes) > info.Size() {
		return nil, refusal(schema.NotFound, f, "it has %d bytes, and the job needs %d", info.Size(), f.Offset+f.Bytes)
	}
	return info, nil
}
