//go:build !unix

package atomicfile

import "os"

// Windows itself refuses to remove or rename a file that is open.

// Join shows that the open file is being written.
func Join(*os.File) error     { return nil }
func takeAlone(*os.File) bool { return true }
func isHeld(string) bool      { return false }

func closeAndRename(f *os.File, target string) error {
	if err := f.Close(); err != nil {
		return err
	}
	return os.Rename(f.Name(), target)
}
