package recording

import (
	"encoding/binary"
	"fmt"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

const (
	wavInteger    = 1
	wavFloat      = 3
	wavExtensible = 0xFFFE

	plainBytes      = 16
	extensibleBytes = 40
)

// A wavFormat is a fmt chunk.
type wavFormat struct {
	channels, slot   int // slot is the bytes that hold one sample, which fills their top
	rate             float64
	float, bigEndian bool
}

func parseWAVFormat(p []byte, order binary.ByteOrder) (wavFormat, error) {
	if len(p) < plainBytes || order.Uint16(p) == wavExtensible && len(p) < extensibleBytes {
		return wavFormat{}, fmt.Errorf("the header is damaged: its fmt chunk has only %d bytes", len(p))
	}
	tag := uint32(order.Uint16(p))
	if tag == wavExtensible {
		// The sub-format is a GUID whose first field is the tag. Some RIFX writers swap only 16 bits of it.
		tag = uint32(order.Uint16(p[24:]) | order.Uint16(p[26:]))
	}
	if tag != wavInteger && tag != wavFloat {
		return wavFormat{}, fmt.Errorf("the samples are coded as %s (format tag %d); integer PCM and float are read, so convert the file first", codecName(tag), tag)
	}
	channels, block, bits := int(order.Uint16(p[2:])), int(order.Uint16(p[12:])), int(order.Uint16(p[14:]))
	if channels == 0 || bits == 0 || block%channels != 0 || 8*block < channels*bits {
		return wavFormat{}, fmt.Errorf("the header is inconsistent: a block size of %d bytes for %d channels of %d bits", block, channels, bits)
	}
	f := wavFormat{
		channels: channels, slot: block / channels, rate: float64(order.Uint32(p[4:])),
		float: tag == wavFloat, bigEndian: order == binary.BigEndian,
	}
	if f.slot > 8 || f.float && (bits != 8*f.slot || bits != 32 && bits != 64) {
		return wavFormat{}, fmt.Errorf("the samples have %d bits in %d bytes; integers of up to 64 bits, and floats of 32 or 64, are read", bits, f.slot)
	}
	return f, nil
}

func codecName(tag uint32) string {
	switch tag {
	case 2, 0x11:
		return "ADPCM"
	case 6:
		return "A-law"
	case 7:
		return "mu-law"
	case 0x31:
		return "GSM"
	case 0x50, 0x55:
		return "MPEG audio"
	}
	return "an unknown codec"
}

// apply describes the samples to s.
func (f wavFormat) apply(s *source) {
	s.Rate, s.size = f.rate, f.slot
	switch {
	case f.float:
		s.Array.DType = schema.DType(fmt.Sprint("float", 8*f.slot))
	case f.slot == 1:
		s.Array = schema.Array{DType: schema.Uint8, Offset: 128, Scale: 1.0 / 128}
	case f.slot <= 4:
		s.Array = fullScale(schema.DType(fmt.Sprint("int", 8*f.slot)))
	default:
		s.Array = fullScale(schema.Int64)
	}
	if f.bigEndian && f.slot > 1 || f.slot != s.Array.DType.Size() {
		s.convert = f.convert
	}
}

func (f wavFormat) convert(p []byte) []byte {
	if f.bigEndian {
		strided.Swap(p, f.slot)
	}
	if f.slot <= 4 || f.slot == 8 {
		return p
	}
	// Widening works from the end, so that it overwrites only what it has read.
	wide := p[:len(p)/f.slot*8]
	for i := len(p)/f.slot - 1; i >= 0; i-- {
		var x [8]byte
		copy(x[8-f.slot:], p[i*f.slot:])
		copy(wide[8*i:], x[:])
	}
	return wide
}
