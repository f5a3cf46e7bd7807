//go:build unix

// Package guarded gives tests slices that lie against a page which cannot be
// touched. A kernel that reads or writes beyond such a slice ends the test with a fault.
package guarded

import (
	"bytes"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Place says where a slice lies between its two guard pages.
type Place int

// The places.
const (
	AtStart   Place = iota // its first byte follows a guard page
	AtEnd                  // a guard page follows its last byte
	Unaligned              // it ends one element short of that, so it is on no cache line even if its length is round
)

// Places lists all the places.
var Places = []Place{AtStart, AtEnd, Unaligned}

// filler is in the bytes between a slice and its guard pages.
const filler = 0xFF

// Copy returns a copy of values. When the test ends, it checks that nothing was written beside the copy.
func Copy[E any](t testing.TB, place Place, values []E) []E {
	t.Helper()
	var element E
	size, page := int(unsafe.Sizeof(element)), os.Getpagesize()
	length := len(values) * size
	usable := (length + size + page - 1) / page * page
	mapped, err := unix.Mmap(-1, 0, usable+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	memory := mapped[page:][:usable]
	if err := unix.Mprotect(memory, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	copy(memory, bytes.Repeat([]byte{filler}, usable))

	start := map[Place]int{AtStart: 0, AtEnd: usable - length, Unaligned: usable - length - size}[place]
	t.Cleanup(func() {
		untouched := bytes.Count(memory[:start], []byte{filler}) + bytes.Count(memory[start+length:], []byte{filler})
		if untouched != usable-length {
			t.Errorf("%d bytes were written beside a slice of %d", usable-length-untouched, length)
		}
		if err := unix.Munmap(mapped); err != nil {
			t.Error(err)
		}
	})
	slice := unsafe.Slice((*E)(unsafe.Pointer(&mapped[page+start])), len(values))
	copy(slice, values)
	return slice
}
