package mat

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/fftq/fftq/internal/input/strided"
)

const (
	headerBytes   = 128
	versionOffset = 124
	orderOffset   = 126
	version5      = 0x0100 // also that of versions 6 and 7
	version73     = 0x0200

	saveAsV7 = "load it in MATLAB or Octave and save it with save(..., '-v7')"
)

// A file is a MATLAB file whose header has been checked.
type file struct {
	ctx         context.Context
	r           io.ReaderAt
	size        int64
	order       binary.ByteOrder
	listedBytes int // the memory that the lists of variables and fields take, roughly
}

func openFile(ctx context.Context, r io.ReaderAt, size int64) (*file, error) {
	if size <= 0 {
		return nil, errors.New("the file is empty; one from MATLAB's save(..., '-v7') would work")
	}
	header := make([]byte, min(size, headerBytes))
	if err := strided.ReadFull(r, header, 0); err != nil {
		return nil, err
	}
	order := byteOrder(header)
	if order == nil || isVersion4(header) {
		return nil, refuseOtherFormat(header)
	}
	switch version := order.Uint16(header[versionOffset:]); version {
	case version5:
		return &file{ctx: ctx, r: r, size: size, order: order}, nil
	case version73:
		return nil, refuseHDF5("of MATLAB's version 7.3, which is HDF5")
	default:
		return nil, fmt.Errorf("the file has the unknown version code %#04x; %s", version, saveAsV7)
	}
}

// byteOrder returns the order that a header states, or nil if it states none.
func byteOrder(header []byte) binary.ByteOrder {
	if len(header) < headerBytes {
		return nil
	}
	switch string(header[orderOffset:]) {
	case "IM":
		return binary.LittleEndian
	case "MI":
		return binary.BigEndian
	}
	return nil
}

// isVersion4 recognises a format that has no magic string. It begins with five 32-bit
// numbers: a type code, the rows, the columns, a flag for complex, and the name's length.
func isVersion4(header []byte) bool {
	const maxTypeCode, maxNameBytes = 4052, 4096
	if len(header) < 20 {
		return false
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		typeCode := order.Uint32(header)
		complexFlag := order.Uint32(header[12:])
		nameBytes := order.Uint32(header[16:])
		if typeCode <= maxTypeCode && complexFlag <= 1 && nameBytes > 0 && nameBytes <= maxNameBytes {
			return true
		}
	}
	return false
}

// refuseOtherFormat names the other formats that get the extension .mat.
func refuseOtherFormat(header []byte) error {
	switch {
	case isVersion4(header):
		return fmt.Errorf("the file is of MATLAB's version 4, and versions 5 to 7 are read; %s, or use scipy.io.loadmat and numpy.save", saveAsV7)
	case bytes.HasPrefix(header, []byte("\x89HDF")):
		return refuseHDF5("HDF5")
	case bytes.HasPrefix(header, []byte("# Created by Octave")), bytes.HasPrefix(header, []byte("Octave-1-")):
		return errors.New("the file is in Octave's own format; load it in Octave and save it with save('-v7', ...)")
	case bytes.HasPrefix(header, []byte("MATLAB")) && len(header) < headerBytes:
		return cutShort(int64(len(header)), headerBytes)
	}
	return fmt.Errorf("not a MATLAB file of versions 5 to 7: it starts with %.16q; for a table from save -ascii, give --format csv", header)
}

func refuseHDF5(format string) error {
	return fmt.Errorf("the file is %s, and versions 5 to 7 are read; %s, or read it with h5py and write it with numpy.save", format, saveAsV7)
}

func cutShort(have, need int64) error {
	return fmt.Errorf("the file is cut short: it has %d bytes, and needs at least %d; copy or save it again", have, need)
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("the file is damaged: %s; copy or save it again", fmt.Sprintf(format, args...))
}
