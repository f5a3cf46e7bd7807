package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/fftq/fftq/internal/input/strided"
)

const (
	magic = "\x93NUMPY"
	// maxHeader is far more than any numeric array needs; numpy.load stops at 10,000.
	maxHeader = 1 << 20
	// alignment is what numpy.save pads the header to.
	alignment = 64
	// growthDigits is the room that numpy.save leaves for the first axis to grow in place.
	growthDigits = 21
)

// Header returns the bytes that go before little-endian samples in C order, as
// numpy.save writes them. dtype is NumPy's name, such as "complex64"; a name
// that this package does not read is written as it is, for NumPy to interpret.
func Header(dtype string, shape []int) []byte {
	descr := dtype
	for _, f := range formats() {
		if f.name == dtype {
			descr = "<" + f.code
			if f.size == 1 {
				descr = "|" + f.code
			}
		}
	}
	axes := make([]string, len(shape))
	for i, d := range shape {
		axes[i] = strconv.Itoa(d)
	}
	tuple := strings.Join(axes, ", ")
	if len(axes) == 1 {
		tuple += ","
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, tuple)
	if len(axes) > 0 {
		text += strings.Repeat(" ", growthDigits-len(axes[0]))
	}

	padded := func(prefix int) string {
		return text + strings.Repeat(" ", alignment-(prefix+len(text)+1)%alignment) + "\n"
	}
	if t := padded(10); len(t) <= math.MaxUint16 {
		return append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(t))), t...)
	}
	t := padded(12)
	return append(binary.LittleEndian.AppendUint32([]byte(magic+"\x02\x00"), uint32(len(t))), t...)
}

// readHeader returns the header's text and the offset of the first sample.
func readHeader(r io.ReaderAt, size int64) (string, int64, error) {
	if size <= 0 {
		return "", 0, errors.New("the file is empty; a .npy file from numpy.save would work")
	}
	cut := func(need int64) error {
		return fmt.Errorf("the file is cut short: it has %d bytes; its header alone needs at least %d", size, need)
	}
	var prefix [12]byte
	got := prefix[:min(size, int64(len(prefix)))]
	if err := strided.ReadFull(r, got, 0); err != nil {
		return "", 0, err
	}
	if err := checkMagic(string(got)); err != nil {
		return "", 0, err
	}
	if size < 10 {
		return "", 0, cut(10)
	}

	var start, length int64
	switch major, minor := prefix[6], prefix[7]; {
	case major == 1 && minor == 0:
		start, length = 10, int64(binary.LittleEndian.Uint16(prefix[8:]))
	case (major == 2 || major == 3) && minor == 0:
		start, length = 12, int64(binary.LittleEndian.Uint32(prefix[8:]))
	default:
		return "", 0, fmt.Errorf("the file is in .npy format %d.%d; 1.0, 2.0 and 3.0 are read", major, minor)
	}
	if length > maxHeader {
		return "", 0, fmt.Errorf("the header claims %d bytes; at most %d are read", length, maxHeader)
	}
	if size < start+length {
		return "", 0, cut(start + length)
	}
	text := make([]byte, length)
	if err := strided.ReadFull(r, text, start); err != nil {
		return "", 0, err
	}
	return string(text), start + length, nil
}

// checkMagic lets through a file that ends within the magic string: that one is cut short.
func checkMagic(start string) error {
	switch {
	case strings.HasPrefix(start, magic), strings.HasPrefix(magic, start):
		return nil
	case strings.HasPrefix(start, "PK\x03\x04"), strings.HasPrefix(start, "PK\x05\x06"):
		return errors.New("the file is a zip archive, such as a .npz, not a .npy file; give --format npz")
	}
	return fmt.Errorf("not a .npy file: it starts with %q, where numpy.save writes %q", start, magic)
}
