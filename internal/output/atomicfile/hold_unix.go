//go:build unix

package atomicfile

import (
	"os"
	"syscall"
)

// Everyone who writes a temporary file has a shared lock on it, until they close it or die.

// Join shows that the open file is being written.
func Join(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_SH) }

// takeAlone reports whether nobody else is writing the file, and if so keeps it that way until it is closed.
func takeAlone(f *os.File) bool {
	return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

func isHeld(path string) bool {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return true
	}
	defer f.Close()
	return !takeAlone(f)
}

// closeAndRename renames first, so that whoever gets the lock next finds the name gone.
func closeAndRename(f *os.File, target string) error {
	err := os.Rename(f.Name(), target)
	_ = f.Close() // its bytes are on disk
	return err
}
