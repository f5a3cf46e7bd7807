package share_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/testing/smalldisk"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/schema"
)

func TestFullDiskIsNotADenial(t *testing.T) {
	const name, outputBytes = ".fftq-output.tmp", 4 << 20
	disk := smalldisk.New(t, 1<<20)
	path := filepath.Join(disk.Dir, name)
	must(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, outputBytes)))
	disk.Fill(0)

	set := share.Set{Writable: map[string]string{"s": disk.Dir}}
	for _, bytes := range []int{100, outputBytes} { // the larger one is written through a mapping
		f := &schema.File{Share: "s", Path: name, Bytes: bytes}
		err := set.Write(f, make([]byte, bytes))
		wantCode(t, f, err, schema.NotWritten, disk.Dir)
		if err == nil || !strings.Contains(err.Error(), "no space left on device; free some space in the share") {
			t.Errorf("writing %d bytes: got %v", bytes, err)
		}
	}
}
