//go:build !unix

package atomicfile

import "os"

// These functions take no locks, since Windows itself refuses to remove or rename a file that is open.

// LockShared marks an open file as being written.
func LockShared(*os.File) error { return nil }

func tryLockExclusive(*os.File) bool { return true }

func isLocked(string) bool { return false }

func closeAndRename(f *os.File, target string) error {
	if err := f.Close(); err != nil {
		return err
	}
	return os.Rename(f.Name(), target)
}
