package mat

import (
	"encoding/binary"
	"math"

	"github.com/fftq/fftq/internal/sample"
)

// A number that is stored in another type than its class's passes through float64, which holds every smaller type exactly.

// loadNumber returns the little-endian number at the start of p.
func loadNumber(p []byte, dtype sample.DType) float64 {
	le := binary.LittleEndian
	switch dtype {
	case sample.Int8:
		return float64(int8(p[0]))
	case sample.Uint8:
		return float64(p[0])
	case sample.Int16:
		return float64(int16(le.Uint16(p)))
	case sample.Uint16:
		return float64(le.Uint16(p))
	case sample.Int32:
		return float64(int32(le.Uint32(p)))
	case sample.Uint32:
		return float64(le.Uint32(p))
	case sample.Int64:
		return float64(int64(le.Uint64(p)))
	case sample.Uint64:
		return float64(le.Uint64(p))
	case sample.Float32:
		return float64(math.Float32frombits(le.Uint32(p)))
	}
	return math.Float64frombits(le.Uint64(p))
}

// holds reports whether a value is one of a type's. A float takes any value, and rounds it.
func holds(dtype sample.DType, value float64) bool {
	if dtype == sample.Float32 || dtype == sample.Float64 {
		return true
	}
	// From 2^53 on, float64 may already have rounded the value.
	if value != math.Trunc(value) || math.Abs(value) >= 1<<53 {
		return false
	}
	span := math.Ldexp(1, 8*dtype.Size())
	switch dtype {
	case sample.Int8, sample.Int16, sample.Int32, sample.Int64:
		return value >= -span/2 && value < span/2
	}
	return value >= 0 && value < span
}

// appendNumber appends a value that the type holds, as a little-endian number.
func appendNumber(p []byte, value float64, dtype sample.DType) []byte {
	le := binary.LittleEndian
	switch dtype {
	case sample.Float32:
		return le.AppendUint32(p, math.Float32bits(float32(value)))
	case sample.Float64:
		return le.AppendUint64(p, math.Float64bits(value))
	}
	var word [8]byte
	le.PutUint64(word[:], uint64(int64(value)))
	return append(p, word[:dtype.Size()]...)
}
