package bulk

import (
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// WriteAt writes to a range that the file already has. It writes through a mapping, because Linux lets only one plain write to a file run at a time.
//
// It maps only the pages that data covers wholly. A network file system writes a
// mapped page back whole, over what another machine has put in the rest of it.
func WriteAt(file *os.File, data []byte, offset int) error {
	const (
		pageBytes      = 64 << 10 // a multiple of every system's page size
		minMappedBytes = 1 << 20
	)
	headBytes := (pageBytes - offset%pageBytes) % pageBytes
	mappedBytes := (len(data) - headBytes) / pageBytes * pageBytes
	if mappedBytes < minMappedBytes {
		return writePlain(file, data, offset)
	}
	tailStart := headBytes + mappedBytes
	if err := writePlain(file, data[:headBytes], offset); err != nil {
		return err
	}
	if err := writePlain(file, data[tailStart:], offset+tailStart); err != nil {
		return err
	}
	return inParallel(data[headBytes:tailStart], func(section []byte, sectionOffset int) error {
		position := offset + headBytes + sectionOffset
		if writeMapped(file, section, position) {
			return nil
		}
		return writePlain(file, section, position) // this either works, or gives an error that says why not
	})
}

func writePlain(file *os.File, data []byte, offset int) error {
	_, err := file.WriteAt(data, int64(offset))
	return err
}

// writeMapped reports whether it could write data through a mapping.
func writeMapped(file *os.File, data []byte, offset int) bool {
	mapped, err := unix.Mmap(int(file.Fd()), int64(offset), len(data), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return false
	}
	_ = unix.Madvise(mapped, unix.MADV_POPULATE_WRITE) // it only saves a page fault for each page
	copied := copyToMapping(mapped, data)
	err = unix.Munmap(mapped)
	return copied && err == nil
}

// copyToMapping reports whether the copy succeeded. A full disk, or a file that
// someone has cut short, causes a memory fault, which would otherwise end the process.
func copyToMapping(mapped, data []byte) (copied bool) {
	previous := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(previous)
	defer func() { _ = recover() }() // copied then stays false
	copy(mapped, data)
	return true
}
