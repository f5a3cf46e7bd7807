//go:build !linux

package share

import "os"

func writeAt(file *os.File, data []byte, offset int) error {
	_, err := file.WriteAt(data, int64(offset))
	return err
}
