package bulk_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/fftq/fftq/internal/transport/bulk"
)

func TestReadForDeviceWritesExactlyItsRange(t *testing.T) {
	file := make([]byte, 9<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(file)
	const offset, guard = 5, 0xAA
	for _, length := range []int{0, 1, 63, 64, 65, 200, 128<<10 + 1, 8<<20 + 77} {
		for _, before := range []int{0, 1, 48, 64} {
			memory := bytes.Repeat([]byte{guard}, before+length+64)
			want := bytes.Clone(memory)
			copy(want[before:], file[offset:][:length])
			err := bulk.ReadForDevice(bytes.NewReader(file), memory[before:][:length], offset)
			if err != nil || !bytes.Equal(memory, want) {
				t.Errorf("%d bytes after %d: wrong bytes, or %v", length, before, err)
			}
		}
	}
	if err := bulk.ReadForDevice(bytes.NewReader(file), make([]byte, len(file)), 1); !errors.Is(err, io.EOF) {
		t.Errorf("a read beyond the end gives %v", err)
	}
}
