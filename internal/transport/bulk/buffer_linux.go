package bulk

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for the memory to be made of huge pages, where the system gives them only on request.
func preferHugePages(memory []byte) {
	toPage := int(-uintptr(unsafe.Pointer(unsafe.SliceData(memory))) % uintptr(os.Getpagesize()))
	_ = unix.Madvise(memory[toPage:], unix.MADV_HUGEPAGE) // small pages work too
}
