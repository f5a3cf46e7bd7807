package bulk

import "unsafe"

const (
	canBypassCache = true
	lineBytes      = 64
)

// copyBypassingCache copies src to the start of dst. Whole cache lines are written with non-temporal stores.
func copyBypassingCache(dst, src []byte) {
	dst = dst[:len(src)]
	toLine := int(-uintptr(unsafe.Pointer(unsafe.SliceData(dst))) % lineBytes)
	head := copy(dst, src[:min(toLine, len(src))])
	lines := (len(src) - head) / lineBytes
	if lines > 0 {
		storeLines(&dst[head], &src[head], lines)
	}
	tail := head + lines*lineBytes
	copy(dst[tail:], src[tail:])
}

// storeLines copies one or more cache lines. dst must be at the start of one.
//
//go:noescape
func storeLines(dst, src *byte, lines int)
