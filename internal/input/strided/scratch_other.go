//go:build !windows

package strided

import (
	"errors"
	"os"
)

// createScratch removes the file's name at once. The file itself lasts while it is open.
func createScratch() (*os.File, error) {
	f, err := os.CreateTemp("", "fftq-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
