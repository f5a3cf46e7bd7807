package share

import (
	"cmp"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// writeAt maps the file, since plain writes to one file take turns. It maps only
// pages that are wholly its own: a network file system writes a mapped page back
// whole, over what another machine has put in the rest of it.
func writeAt(file *os.File, data []byte, offset int) error {
	const page = 64 << 10 // a multiple of every system's
	plain := func(part []byte, at int) error {
		_, err := file.WriteAt(part, int64(offset+at))
		return err
	}
	first := -offset & (page - 1)
	end := first + (len(data)-first)&^(page-1)
	if end-first < 1<<20 {
		return plain(data, 0)
	}
	return cmp.Or(plain(data[:first], 0), plain(data[end:], end), inParallel(data[first:end], func(part []byte, at int) error {
		if writeMapped(file, part, offset+first+at) {
			return nil
		}
		return plain(part, first+at) // which works, or says why not
	}))
}

func writeMapped(file *os.File, data []byte, offset int) (ok bool) {
	mapped, err := unix.Mmap(int(file.Fd()), int64(offset), len(data), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return false
	}
	// A full disk, or a file that someone has cut short, is a fault in the copy.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil && ok }()
	defer func() { ok = unix.Munmap(mapped) == nil }()
	_ = unix.Madvise(mapped, unix.MADV_POPULATE_WRITE) // it only saves a fault for each page
	copy(mapped, data)
	return true
}
