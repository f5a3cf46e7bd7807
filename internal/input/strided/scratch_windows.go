package strided

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// createScratch asks Windows to remove the file when it is closed, since an open file cannot be removed there.
func createScratch() (*os.File, error) {
	name := filepath.Join(os.TempDir(), "fftq-"+rand.Text())
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
