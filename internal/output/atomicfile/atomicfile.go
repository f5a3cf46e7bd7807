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

	"github.com/fftq/fftq/internal/transport/bulk"
)

// maxLinks is how many symbolic links are followed before they count as a loop.
const maxLinks = 40

// A File is written under a hidden name until Commit. End it with Commit or
// Discard, not with Close.
type File struct {
	*os.File
	path   string // as the user gave it, for errors
	target string // path, with symbolic links followed
	shared bool   // workers may have it open for writing
	done   bool   // it was committed or discarded
}

// Create starts a file that will replace path, or the target of path if that is
// a symbolic link. It fails now, before any work is done, if path's folder is
// missing or unwritable, or if path is anything but a regular file.
// The file gets the permissions of the one it replaces, or else the umask's.
func Create(path string) (*File, error) { return new(Creator).Create(path) }

// Create is the function Create, for a command that writes many files.
func (c *Creator) Create(path string) (*File, error) {
	return c.createWith(path, 0o666)
}

// CreatePrivate is like Create, for a folder that other users share. They cannot read the file.
func (c *Creator) CreatePrivate(path string) (*File, error) {
	return c.createWith(path, 0o600)
}

func (c *Creator) createWith(path string, perm fs.FileMode) (*File, error) {
	f, err := c.create(path, perm)
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	return f, nil
}

func (c *Creator) create(path string, perm fs.FileMode) (*File, error) {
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
	// The hidden name holds a hash of the real one, which may be too long to add anything to.
	prefix := fmt.Sprintf(".fftq-%.6x-", sha256.Sum256([]byte(name)))
	c.removeAbandoned(dir, prefix)
	hiddenPath := dir + prefix + rand.Text()[:12] + ".tmp"
	file, err := os.OpenFile(hiddenPath, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no folder %s; create it first", filepath.Clean(dir))
	}
	if err != nil {
		return nil, err
	}
	if replaces {
		// The umask may have cleared some bits of perm. A file system without permissions may refuse this.
		_ = file.Chmod(perm)
	}
	// On a file system without locks this fails. The file then always counts as
	// locked, so no other command removes it, and workers refuse to write it.
	_ = LockShared(file)
	return &File{File: file, path: path, target: target}, nil
}

// followLinks differs from filepath.EvalSymlinks in that the target need not
// exist. It never cleans a path: "link/.." is not ".".
func followLinks(path string) (string, error) {
	for range maxLinks {
		info, err := os.Lstat(path)
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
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
	if f.shared && !tryLockExclusive(f.File) {
		return f.commitCopy()
	}
	if err := f.Sync(); err != nil {
		return cannotWrite(f.path, err)
	}
	if err := closeAndRename(f.File, f.target); err != nil {
		return cannotWrite(f.path, err)
	}
	f.done = true
	return nil
}

// ReserveForWorkers gives the file its final size, and returns its hidden name so that workers can write into it.
func (f *File) ReserveForWorkers(size int64) (string, error) {
	f.shared = true
	return f.Name(), f.Truncate(size)
}

// IsTemporary reports whether a name is that of a file which is not committed.
func IsTemporary(name string) bool {
	return strings.HasPrefix(name, ".fftq-") && strings.HasSuffix(name, ".tmp")
}

// commitCopy commits a copy of the file, because a worker still has the file open. That worker froze
// while writing a job that another has since done. It may resume at any time, and must not touch the output.
func (f *File) commitCopy() error {
	fresh, err := Create(f.path)
	if err != nil {
		return err
	}
	defer fresh.Discard()
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return cannotWrite(f.path, err)
	}
	if _, err := io.Copy(fresh.File, f.File); err != nil {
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

// Write is that of os.File, except that its error names the user's path.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	if err != nil {
		err = cannotWrite(f.path, err)
	}
	return n, err
}

// WriteAt is that of os.File, except that its error names the user's path.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(p, offset)
	if err != nil {
		err = cannotWrite(f.path, err)
	}
	return n, err
}

// WriteInParallel is like WriteAt, for many bytes within the file's present size. It uses several cores.
func (f *File) WriteInParallel(p []byte, offset int64) error {
	if err := bulk.WriteAt(f.File, p, int(offset)); err != nil {
		return cannotWrite(f.path, err)
	}
	return nil
}

// Truncate is that of os.File, except that its error names the user's path.
func (f *File) Truncate(size int64) error {
	if err := f.File.Truncate(size); err != nil {
		return cannotWrite(f.path, err)
	}
	return nil
}
