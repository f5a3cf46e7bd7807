package recording

import (
	"encoding/binary"
	"fmt"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

// The format tags that are read.
const (
	wavInteger    = 1
	wavFloat      = 3
	wavExtensible = 0xFFFE
)

// The sizes of a fmt chunk.
const (
	plainFmtBytes      = 16
	extensibleFmtBytes = 40
)

// A wavFormat is what a fmt chunk says about the samples.
type wavFormat struct {
	channels    int
	sampleBytes int     // a sample with fewer bits than this fills the high ones
	rate        float64 // in Hz
	float       bool
	bigEndian   bool
}

func parseWAVFormat(p []byte, order binary.ByteOrder) (wavFormat, error) {
	if len(p) < plainFmtBytes || (order.Uint16(p) == wavExtensible && len(p) < extensibleFmtBytes) {
		return wavFormat{}, fmt.Errorf("the header is damaged: its fmt chunk has only %d bytes", len(p))
	}
	tag := uint32(order.Uint16(p))
	if tag == wavExtensible {
		// The true tag is the first 32-bit field of the sub-format's GUID. Some programs that
		// write big-endian files swap only 16 bits of that field, so accept the tag in either half.
		tag = uint32(order.Uint16(p[24:]) | order.Uint16(p[26:]))
	}
	if tag != wavInteger && tag != wavFloat {
		return wavFormat{}, fmt.Errorf("the samples are coded as %s (format tag %d); integer PCM and float are read, so convert it with `ffmpeg -i FILE x.wav`", codecName(tag), tag)
	}
	channels := int(order.Uint16(p[2:]))
	block := int(order.Uint16(p[12:])) // bytes for one sample of every channel
	bits := int(order.Uint16(p[14:]))
	if channels == 0 || bits == 0 {
		return wavFormat{}, fmt.Errorf("the header is damaged: it states %d channels of %d bits; record or copy the file again", channels, bits)
	}
	if block%channels != 0 || 8*block < channels*bits {
		return wavFormat{}, fmt.Errorf("the header is inconsistent: a block size of %d bytes for %d channels of %d bits; "+
			"if only the block size is wrong, rewrite it from Python with soundfile.write('x.wav', *soundfile.read(FILE), 'DOUBLE')", block, channels, bits)
	}
	f := wavFormat{
		channels:    channels,
		sampleBytes: block / channels,
		rate:        float64(order.Uint32(p[4:])),
		float:       tag == wavFloat,
		bigEndian:   order == binary.BigEndian,
	}
	hasFloatSize := (bits == 32 || bits == 64) && bits == 8*f.sampleBytes
	if f.sampleBytes > 8 || (f.float && !hasFloatSize) {
		return wavFormat{}, fmt.Errorf("the samples have %d bits in %d bytes; integers of up to 64 bits, and floats of 32 or 64, are read", bits, f.sampleBytes)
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

// useWAVFormat sets the samples' rate and type, and their conversion if they need one.
func (s *source) useWAVFormat(f wavFormat) {
	s.recording.Rate = f.rate
	s.sampleBytes = f.sampleBytes
	switch {
	case f.float:
		s.recording.Array.DType = schema.DType(fmt.Sprint("float", 8*f.sampleBytes))
	case f.sampleBytes == 1:
		s.recording.Array = schema.Array{DType: schema.Uint8, Offset: 128, Scale: 1.0 / 128}
	case f.sampleBytes <= 4:
		s.recording.Array = fullScale(schema.DType(fmt.Sprint("int", 8*f.sampleBytes)))
	default:
		s.recording.Array = fullScale(schema.Int64)
	}
	needsSwap := f.bigEndian && f.sampleBytes > 1
	needsWidening := f.sampleBytes != s.recording.Array.DType.Size()
	if needsSwap || needsWidening {
		s.convert = f.convert
	}
}

// convert makes samples little-endian, and widens those of 5 to 7 bytes to int64.
func (f wavFormat) convert(p []byte) []byte {
	if f.bigEndian {
		strided.Swap(p, f.sampleBytes)
	}
	if f.sampleBytes <= 4 || f.sampleBytes == 8 {
		return p
	}
	// Widening works from the end, so that it overwrites only what it has read.
	wide := p[:len(p)/f.sampleBytes*8]
	for i := len(p)/f.sampleBytes - 1; i >= 0; i-- {
		var x [8]byte
		copy(x[8-f.sampleBytes:], p[i*f.sampleBytes:])
		copy(wide[8*i:], x[:])
	}
	return wide
}
