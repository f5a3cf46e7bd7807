package simd

import "unsafe"

// CacheLine is the size of a cache line, and of the widest vector.
const CacheLine = 64

// Aligned returns a new slice that starts on a cache line. The kernels work at any
// address, but a vector that lies across two lines costs two accesses. The size of E must divide CacheLine.
func Aligned[E any](count int) []E {
	var element E
	size := int(unsafe.Sizeof(element))
	memory := make([]E, count+CacheLine/size)
	toNextLine := -uintptr(unsafe.Pointer(&memory[0])) % CacheLine
	return memory[int(toNextLine)/size:][:count:count]
}
