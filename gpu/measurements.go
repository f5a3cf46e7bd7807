//go:build cuda

package gpu

import (
	"unsafe"

	"github.com/fftq/fftq/internal/device"
)

// rowScale is struct RowScale in kernels.cu. Its Residual and ChecksumSums are laid out as package device's are.
type rowScale struct{ peak, scale float64 }

// table is a part of a launch's measurements: some lines, each with an entry for every row or array.
type table[T any] struct {
	offset int // bytes from the start of the measurements
	length int // entries in a line
}

// lineOffset returns the bytes from the start of the measurements to a line.
func (t table[T]) lineOffset(line int) int {
	var entry T
	return t.offset + line*t.length*int(unsafe.Sizeof(entry))
}

// line finds a line in measurements that have been downloaded.
func (t table[T]) line(data []byte, line int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&data[t.lineOffset(line)])), t.length)
}

// measurementLayout says where a launch's measurements lie in one block, which
// starts as zeros and comes down in one copy.
type measurementLayout struct {
	scales     table[rowScale]
	residuals  table[device.Residual]
	checksums  table[device.ChecksumSums]
	hashes     table[uint64]
	overflowed table[bool] // last, since its entries are single bytes
	bytes      int
}

// layOutMeasurements starts each table where the one before it ends.
func layOutMeasurements(launch *device.Launch) measurementLayout {
	p := launch.Program
	rows := launch.Rows()
	var m measurementLayout
	m.scales = table[rowScale]{0, rows}
	m.residuals = table[device.Residual]{m.scales.lineOffset(len(p.Inputs)), rows}
	m.checksums = table[device.ChecksumSums]{m.residuals.lineOffset(p.Comparisons), rows}
	m.hashes = table[uint64]{m.checksums.lineOffset(p.Checksums), launch.Arrays}
	m.overflowed = table[bool]{m.hashes.lineOffset(len(launch.Hashes)), rows}
	m.bytes = aligned(m.overflowed.lineOffset(1))
	return m
}

// read fills dst from the downloaded block.
func (m *measurementLayout) read(dst *device.Measurements, data []byte) {
	for input, scales := range dst.Scales {
		for row, found := range m.scales.line(data, input) {
			scales[row] = device.RowScale{Scale: found.scale, NotFinite: !device.Finite(found.peak)}
		}
	}
	for i, residuals := range dst.Residuals {
		copy(residuals, m.residuals.line(data, i))
	}
	for i, checksums := range dst.Checksums {
		copy(checksums, m.checksums.line(data, i))
	}
	for i, hashes := range dst.Hashes {
		copy(hashes, m.hashes.line(data, i))
	}
	copy(dst.Overflowed, m.overflowed.line(data, 0))
}
