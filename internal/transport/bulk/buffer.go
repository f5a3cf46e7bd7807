package bulk

// NewBuffer returns memory for many samples. Filling small pages for the first
// time costs more than reading a file into them, so it asks for huge ones.
func NewBuffer(bytes, capacity int) []byte {
	const hugePageBytes = 2 << 20
	memory := make([]byte, bytes, capacity)
	if bytes >= 2*hugePageBytes {
		preferHugePages(memory)
	}
	return memory
}
