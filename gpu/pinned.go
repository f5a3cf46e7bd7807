//go:build cuda

package gpu

import (
	"slices"
	"sync"
	"unsafe"
)

const (
	pinnedBufferBytes = 16 << 20  // the size of a job that names files, and the most in a bundle
	minPinnedBytes    = 256 << 10 // anything smaller is not worth a buffer
	maxPinnedBuffers  = 32
)

// pinnedPool is pinned buffers that a worker reads files and sockets into, and writes them
// from. The GPU copies straight to and from them.
type pinnedPool struct {
	mu         sync.Mutex
	all, idle  []pinnedMemory
	maxBuffers int
}

// limit lets the pool grow to at most so many bytes.
func (p *pinnedPool) limit(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.maxBuffers = min(p.maxBuffers, bytes/pinnedBufferBytes)
}

// PinnedBuffer implements device.PinnedPool.
func (g *card) PinnedBuffer(bytes int) (buffer []byte, release func()) {
	if bytes < minPinnedBytes || bytes > pinnedBufferBytes {
		return nil, nil
	}
	m, ok := g.pinned.take(g)
	if !ok {
		return nil, nil
	}
	return m.data[:bytes], func() { g.pinned.put(m) }
}

// take returns an idle buffer, or else a new one if the pool may grow and there is memory to pin.
func (p *pinnedPool) take(g *card) (pinnedMemory, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) > 0 {
		last := len(p.idle) - 1
		m := p.idle[last]
		p.idle = p.idle[:last]
		return m, true
	}
	if len(p.all) >= p.maxBuffers {
		return pinnedMemory{}, false
	}
	var m pinnedMemory
	err := g.inContext(func() (err error) {
		m.data, err = allocPinned(pinnedBufferBytes)
		return err
	})
	if err != nil {
		return pinnedMemory{}, false
	}
	p.all = append(p.all, m)
	return m, true
}

func (p *pinnedPool) put(m pinnedMemory) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, m)
}

// contains reports whether data lies in one of the pool's buffers.
func (p *pinnedPool) contains(data []byte) bool {
	if len(data) == 0 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.all, func(m pinnedMemory) bool {
		start := addressOf(m.data)
		return addressOf(data) >= start && addressOf(data) < start+pinnedBufferBytes
	})
}

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

// free frees only the idle buffers. A launch that was given up may still be using the others.
func (p *pinnedPool) free() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.idle {
		m.free()
	}
	p.all = nil
	p.idle = nil
}
