//go:build cuda

package gpu

import (
	"unsafe"

	"gorgonia.org/cu"
)

// aligned rounds up to what cuFFT needs of any buffer's address.
func aligned(bytes int) int { return (bytes + 255) &^ 255 }

// withSpare adds a quarter to the size of a growing buffer, so that it seldom grows again.
func withSpare(bytes int) int { return aligned(bytes + min(bytes/4, 16<<20) + 1) }

// deviceMemory is a block on the GPU that grows as needed. Nothing queued may
// be using it when it grows or is freed.
type deviceMemory struct {
	ptr   cu.DevicePtr
	bytes int
	quota *quota // which counts it
}

func (m *deviceMemory) holds(bytes int) bool { return m.ptr != 0 && m.bytes >= bytes }

func (m *deviceMemory) reserve(q *quota, bytes int) error {
	if m.holds(bytes) {
		return nil
	}
	m.free()
	bytes = withSpare(bytes)
	if err := q.take(bytes); err != nil {
		return err
	}
	ptr, err := cu.MemAlloc(int64(bytes))
	if err != nil {
		q.give(bytes)
		return err
	}
	*m = deviceMemory{ptr: ptr, bytes: bytes, quota: q}
	return nil
}

func (m *deviceMemory) free() {
	if m.ptr != 0 {
		_ = cu.MemFree(m.ptr) // fails only once the context is lost
		m.quota.give(m.bytes)
	}
	*m = deviceMemory{}
}

// pinnedMemory is a block that grows as needed, in host memory that the GPU can copy at full speed.
type pinnedMemory struct{ data []byte }

func (m *pinnedMemory) reserve(bytes int) (err error) {
	if len(m.data) < bytes {
		m.free()
		m.data, err = allocPinned(withSpare(bytes))
	}
	return err
}

func (m *pinnedMemory) free() {
	if m.data != nil {
		_ = cu.MemFreeHost(unsafe.Pointer(&m.data[0])) // fails only once the context is lost
	}
	m.data = nil
}
