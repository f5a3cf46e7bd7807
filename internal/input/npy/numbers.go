package npy

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// LeadingNumbers returns up to so many numbers from the start of a file, which may hold a scalar.
// It returns none unless they are floats or signed integers of 32 or 64 bits.
func LeadingNumbers(file []byte, most int) []float64 {
	text, start, err := readHeader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil
	}
	h, err := parseHeader(text)
	if err != nil {
		return nil
	}
	f, err := parseFormat(h.descr)
	count, isCountable := countSamples(h.shape)
	if err != nil || !isCountable {
		return nil
	}
	data := file[start:]
	wanted := min(int(min(count, int64(most))), len(data)/f.size)
	data = f.convert(slices.Grow(slices.Clone(data[:wanted*f.size]), wanted*f.size))

	var numbers []float64
	for p := range slices.Chunk(data, f.size) {
		switch f.name {
		case "float64":
			numbers = append(numbers, math.Float64frombits(binary.LittleEndian.Uint64(p)))
		case "float32":
			numbers = append(numbers, float64(math.Float32frombits(binary.LittleEndian.Uint32(p))))
		case "int64":
			numbers = append(numbers, float64(int64(binary.LittleEndian.Uint64(p))))
		case "int32":
			numbers = append(numbers, float64(int32(binary.LittleEndian.Uint32(p))))
		}
	}
	return numbers
}
