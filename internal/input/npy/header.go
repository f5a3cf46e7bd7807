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
	// Before the header's text come the magic string, two bytes of version, and the text's length.
	// That length has two bytes in format 1.0, and four in the later formats.
	shortPrefixBytes = 10
	longPrefixBytes  = 12
	// maxHeader is far more than any numeric array needs; numpy.load stops at 10,000.
	maxHeader = 1 << 20
	// alignment is what numpy.save pads the header to.
	alignment = 64
	// growthDigits is the space that numpy.save leaves for the first axis's length, so that it can grow in place.
	growthDigits = 21
)

// Header returns the bytes that go before little-endian samples in C order, as
// numpy.save writes them. dtype is NumPy's name, such as "complex64"; a name
// that this package does not read is written as it is, for NumPy to interpret.
func Header(dtype string, shape []int) []byte {
	lengths := make([]string, len(shape))
	for i, n := range shape {
		lengths[i] = strconv.Itoa(n)
	}
	tuple := strings.Join(lengths, ", ")
	if len(lengths) == 1 {
		tuple += ","
	}
	dict := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", typeString(dtype), tuple)
	if len(lengths) > 0 {
		dict += strings.Repeat(" ", growthDigits-len(lengths[0]))
	}

	// Use format 1.0, unless the text is too long for it.
	if text := pad(dict, shortPrefixBytes); len(text) <= math.MaxUint16 {
		prefix := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text)))
		return append(prefix, text...)
	}
	text := pad(dict, longPrefixBytes)
	prefix := binary.LittleEndian.AppendUint32([]byte(magic+"\x02\x00"), uint32(len(text)))
	return append(prefix, text...)
}

// typeString turns a name such as "float32" into the little-endian type string "<f4".
func typeString(dtype string) string {
	for _, f := range formats() {
		if f.name != dtype {
			continue
		}
		if f.size == 1 {
			return "|" + f.code // a single byte has no byte order
		}
		return "<" + f.code
	}
	return dtype
}

// pad ends the header's text with spaces and a newline, so that the samples are aligned.
func pad(dict string, prefixBytes int) string {
	unpadded := prefixBytes + len(dict) + len("\n")
	return dict + strings.Repeat(" ", alignment-unpadded%alignment) + "\n"
}

// readHeader returns the header's text and the offset of the first sample.
func readHeader(r io.ReaderAt, size int64) (string, int64, error) {
	if size <= 0 {
		return "", 0, errors.New("the file is empty; a .npy file from numpy.save would work")
	}
	cutShort := func(need int64) error {
		return fmt.Errorf("the file is cut short: it has %d bytes; its header alone needs at least %d", size, need)
	}
	var prefix [longPrefixBytes]byte
	got := prefix[:min(size, int64(len(prefix)))]
	if err := strided.ReadFull(r, got, 0); err != nil {
		return "", 0, err
	}
	if err := checkMagic(string(got)); err != nil {
		return "", 0, err
	}
	if size < shortPrefixBytes {
		return "", 0, cutShort(shortPrefixBytes)
	}

	var start, length int64
	switch major, minor := prefix[6], prefix[7]; {
	case major == 1 && minor == 0:
		start = shortPrefixBytes
		length = int64(binary.LittleEndian.Uint16(prefix[8:]))
	case (major == 2 || major == 3) && minor == 0:
		start = longPrefixBytes
		length = int64(binary.LittleEndian.Uint32(prefix[8:]))
	default:
		return "", 0, fmt.Errorf("the file is in .npy format %d.%d; 1.0, 2.0 and 3.0 are read", major, minor)
	}
	if length > maxHeader {
		return "", 0, fmt.Errorf("the header claims %d bytes; at most %d are read", length, maxHeader)
	}
	if size < start+length {
		return "", 0, cutShort(start + length)
	}
	text := make([]byte, length)
	if err := strided.ReadFull(r, text, start); err != nil {
		return "", 0, err
	}
	return string(text), start + length, nil
}

// checkMagic checks a file's first bytes. It accepts a file that ends within
// the magic string, which the caller then reports as cut short.
func checkMagic(start string) error {
	switch {
	case strings.HasPrefix(start, magic), strings.HasPrefix(magic, start):
		return nil
	case strings.HasPrefix(start, "PK\x03\x04"), strings.HasPrefix(start, "PK\x05\x06"):
		return errors.New("the file is a zip archive, such as a .npz, not a .npy file; give --format npz")
	}
	return fmt.Errorf("not a .npy file: it starts with %q, where numpy.save writes %q", start, magic)
}
