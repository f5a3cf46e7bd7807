// Package bulk reads and writes large ranges of files with several threads, because one thread copies far slower than a GPU computes.
package bulk

import (
	"io"
	"sync"

	"golang.org/x/sync/errgroup"
)

// inParallel calls f on up to four sections of data at once. Each section begins at a multiple of 2 MiB.
func inParallel(data []byte, f func(section []byte, offset int) error) error {
	const (
		threads   = 4
		stepBytes = 2 << 20
	)
	stepsPerThread := (len(data) + threads*stepBytes - 1) / (threads * stepBytes)
	sectionBytes := stepsPerThread * stepBytes
	var group errgroup.Group
	for offset := 0; offset < len(data); offset += sectionBytes {
		section := data[offset:min(offset+sectionBytes, len(data))]
		group.Go(func() error { return f(section, offset) })
	}
	return group.Wait()
}

// ReadAt fills data from a file, at an offset.
func ReadAt(file io.ReaderAt, data []byte, offset int) error {
	return inParallel(data, func(section []byte, sectionOffset int) error {
		_, err := file.ReadAt(section, int64(offset+sectionOffset))
		return err
	})
}

// blockBytes is small enough to stay in one core's cache.
const blockBytes = 128 << 10

var blocks = sync.Pool{New: func() any { return new([blockBytes]byte) }}

// ReadForDevice is ReadAt for memory that a GPU will read, and the CPU mostly will not.
//
// The kernel's copy first fetches each line of the memory that it is about to overwrite. So this
// reads into a block that stays in the cache, and stores that in a way which bypasses the cache.
func ReadForDevice(file io.ReaderAt, data []byte, offset int) error {
	if !canBypassCache {
		return ReadAt(file, data, offset)
	}
	return inParallel(data, func(section []byte, sectionOffset int) error {
		block := blocks.Get().(*[blockBytes]byte)
		defer blocks.Put(block)
		for done := 0; done < len(section); done += blockBytes {
			part := block[:min(blockBytes, len(section)-done)]
			if _, err := file.ReadAt(part, int64(offset+sectionOffset+done)); err != nil {
				return err
			}
			copyBypassingCache(section[done:], part)
		}
		return nil
	})
}
