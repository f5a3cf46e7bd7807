package device

import "math"

// Measurements are what a device found out about each row of a launch. Sums are
// of the rows as they are on the device, that is, divided by their scales.
type Measurements struct {
	Scales     [][]RowScale     // by input, and then by row
	Residuals  [][]Residual     // by Compare.Index, and then by row
	Checksums  [][]ChecksumSums // by the Index of a Checksum or a CrossChecksum, and then by row
	Overflowed []bool           // by row: whether a Store wrote a NaN or an Inf
	// Hashes holds, by output and then by array, the OutputHash of the array's output before it
	// left the device. It is nil unless Program.Hashed is set.
	Hashes [][]uint64
}

// RowScale is what a Load or a Frame step found in its input.
type RowScale struct {
	Scale     float64 // the power of two that the row was divided by
	NotFinite bool    // whether the row holds a NaN or an Inf
}

// Residual is what a Compare step found.
type Residual struct {
	Energy  float64 // Σ |want|²
	Squares float64 // Σ |got − want|²
	Worst   float64 // max |got − want|²
}

// ChecksumSums is what a Checksum or a CrossChecksum step found.
type ChecksumSums struct {
	Sum      complex128 // the step's weighted sum
	Energies [2]float64 // Σ |x|² of the step's two buffers: In and Out, or Left and Right
}

// NewMeasurements returns the measurements of a launch that has not run. A device
// must set every value. The residuals start as NaN, so that one that does nothing does not pass.
func NewMeasurements(p *Program, arrays, rows int) Measurements {
	m := Measurements{
		Scales:     table[RowScale](len(p.Inputs), rows),
		Residuals:  table[Residual](p.Comparisons, rows),
		Checksums:  table[ChecksumSums](p.Checksums, rows),
		Overflowed: make([]bool, rows),
	}
	if p.Hashed {
		m.Hashes = table[uint64](len(p.Outputs), arrays)
	}
	for _, residuals := range m.Residuals {
		for row := range residuals {
			residuals[row].Squares = math.NaN()
		}
	}
	return m
}

func table[T any](lines, length int) [][]T {
	all := make([]T, lines*length)
	t := make([][]T, lines)
	for i := range t {
		t[i] = all[i*length:][:length:length]
	}
	return t
}

// OutputHash is a sum of 32-bit words that changes if any one does, or if two trade places.
func OutputHash(data []byte) uint64 {
	var hash uint64
	for i, word := range View[uint32](data) {
		hash += (uint64(word) + 1) * uint64(2*i+1)
	}
	return hash
}
