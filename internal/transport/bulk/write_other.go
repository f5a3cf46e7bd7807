//go:build !linux

package bulk

import "os"

func WriteAt(file *os.File, data []byte, offset int) error {
	_, err := file.WriteAt(data, int64(offset))
	return err
}
