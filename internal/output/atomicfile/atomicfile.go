// Package atomicfile writes a file that appears whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks ends the search in a loop of symbolic links.
const maxLinks = 40

// A File is written under a hidden name until Commit. End it with Commit or
// Discard, not with Close.
type File struct {
	*os.File
	path   string // as the user gave it, for errors
	target string // path, with symbolic links followed
	lent   bool
	done   bool
}

// Create starts a file that will replace path, or the target of path if that is
// a symbolic link. It fails now, before any work is spent, if path's folder is
// missing or unwritable, or if path is anything but a regular file.
// The file gets the permissions of the one it replaces, or else the umask's.
func Create(path string) (*File, error) {
	f, err := create(path)
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	return f, nil
}

func create(path string) (*File, error) {
	perm := fs.FileMode(0o666)
	old, err := os.Stat(path)
	replaces := err == nil
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case old.IsDir():
		return nil, errors.New("it is a folder; give the name of a file")
	case !old.Mode().IsRegular():
		return nil, errors.New("it is a device, pipe or socket; give the name of a regular file")
	default:
		perm = old.Mode().Perm()
	}

	target, err := followLinks(path)
	if err != nil {
		return nil, err
	}
	dir, name := filepath.Split(target)
	if name == "" {
		return nil, errors.New("it has no file name; give one")
	}
	// The hidden name leaves out the real one, which may be as long as a name can be.
	prefix := fmt.Sprintf(".fftq-%.6x-", sha256.Sum256([]byte(name)))
	removeAbandoned(dir, prefix)
	file, err := os.OpenFile(dir+prefix+rand.Text()[:12]+".tmp", os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its folder %s: %w; create it first", filepath.Clean(dir), fs.ErrNotExist)
	}
	if err != nil {
		return nil, err
	}
	if replaces {
		// This restores what the umask took. A file system without permissions may refuse.
		_ = file.Chmod(perm)
	}
	_ = Join(file) // where there are no locks, it counts as held and workers cannot write it
	return &File{File: file, path: path, target: target}, nil
}

// removeAbandoned removes what killed commands left of the same output.
func removeAbandoned(dir, prefix string) {
	entries, _ := os.ReadDir(dir + ".") // creating the file will say what is wrong
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) && e.Type().IsRegular() && !isHeld(dir+e.Name()) {
			_ = os.Remove(dir + e.Name()) // it may be someone else's
		}
	}
}

// followLinks differs from filepath.EvalSymlinks in that the target need not
// exist. It never cleans a path: "link/.." is not ".".
func followLinks(path string) (string, error) {
	for range maxLinks {
		if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return path, nil
		}
		target, err := os.Readlink(path)
		if err != nil {
			return "", err
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(path)
			target = dir + target
		}
		path = target
	}
	return "", errors.New("too many levels of symbolic links")
}

// Commit puts the file in place, once its bytes are on disk. If it fails, the
// file is discarded and an older one stays as it was.
func (f *File) Commit() error {
	defer f.Discard()
	if f.lent && !takeAlone(f.File) {
		return f.commitCopy()
	}
	err := f.Sync()
	if err == nil {
		err = closeAndRename(f.File, f.target)
	}
	if err != nil {
		return cannotWrite(f.path, err)
	}
	f.done = true
	return nil
}

// Lend gives the file its size and returns its hidden name, for workers to write parts of it.
func (f *File) Lend(size int64) (string, error) {
	f.lent = true
	return f.Name(), f.Truncate(size)
}

// IsTemporary reports whether a name is that of a file which is not committed.
func IsTemporary(name string) bool {
	return strings.HasPrefix(name, ".fftq-") && strings.HasSuffix(name, ".tmp")
}

// commitCopy leaves the file to a worker that froze while it wrote a repeat, and may wake at any time.
func (f *File) commitCopy() error {
	fresh, err := Create(f.path)
	if err != nil {
		return err
	}
	defer fresh.Discard()
	if _, err = f.Seek(0, io.SeekStart); err == nil {
		_, err = io.Copy(fresh.File, f.File)
	}
	if err != nil {
		return cannotWrite(f.path, err)
	}
	return fresh.Commit()
}

// Discard removes the file unless it was committed, so it is safe to defer.
func (f *File) Discard() {
	if f.done {
		return
	}
	f.done = true
	_ = f.Close()
	_ = os.Remove(f.Name())
}

// cannotWrite names path in place of the hidden name, which means nothing to a user.
func cannotWrite(path string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	} else if e, ok := errors.AsType[*os.LinkError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// Write is os.File's, with an error that names the user's path.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	if err != nil {
		err = cannotWrite(f.path, err)
	}
	return n, err
}

// WriteAt is os.File's, with an error that names the user's path.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(p, offset)
	if err != nil {
		err = cannotWrite(f.path, err)
	}
	return n, err
}

// Truncate is os.File's, with an error that names the user's path.
func (f *File) Truncate(size int64) error {
	if err := f.File.Truncate(size); err != nil {
		return cannotWrite(f.path, err)
	}
	return nil
}
