//go:build unix

package atomicfile

import (
	"os"
	"syscall"
)

// Each process that writes a hidden file holds a shared lock on it, until it closes the file or exits.

// LockShared marks an open file as being written.
func LockShared(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_SH) }

// tryLockExclusive reports whether no other process is writing the file. If so, none can start until f is closed.
func tryLockExclusive(f *os.File) bool {
	return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// isLocked reports whether some process is writing a file. A file that cannot be opened counts as locked.
func isLocked(path string) bool {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return true
	}
	defer f.Close()
	return !tryLockExclusive(f)
}

// closeAndRename renames first, so that whoever gets the lock next finds the name gone.
func closeAndRename(f *os.File, target string) error {
	err := os.Rename(f.Name(), target)
	_ = f.Close() // it has been synced, so nothing can be lost
	return err
}
