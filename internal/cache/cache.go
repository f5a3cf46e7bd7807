// Package cache keeps things that are costly to make, such as plans, within a
// bound in bytes.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache drops its least recently used values when they hold more than its
// bound. The newest value always stays, even if it is over the bound alone.
// Its methods may be called from several goroutines at once.
type Cache[K comparable, V any] struct {
	maxBytes int

	mu       sync.Mutex // is never held during a build
	items    *simplelru.LRU[K, item[V]]
	bytes    int
	building map[K]*pending[V]
}

type item[V any] struct {
	value V
	bytes int
}

// pending is a build under way. Its other fields may be read once done is closed.
type pending[V any] struct {
	done      chan struct{}
	succeeded bool
	item      item[V]
}

// New returns a cache that calls release, unless it is nil, on each value that it drops.
// release runs in the goroutine whose Get or Clear drops the value, and must not use the cache.
func New[K comparable, V any](maxBytes int, release func(V)) *Cache[K, V] {
	c := &Cache[K, V]{maxBytes: maxBytes, building: map[K]*pending[V]{}}
	dropped := func(_ K, it item[V]) {
		c.bytes -= it.bytes
		if release != nil {
			release(it.value)
		}
	}
	c.items, _ = simplelru.NewLRU(math.MaxInt, dropped) // fails only for a size below 1
	return c
}

// Get returns the key's value. If the cache lacks it, Get calls build, in the calling goroutine.
//
// Other callers for the same key wait for that build and share its value. If it fails, one of them
// builds next. Callers for other keys do not wait, and build may itself call Get for another key.
func (c *Cache[K, V]) Get(key K, build func() (value V, bytes int, err error)) (V, error) {
	for {
		c.mu.Lock()
		if it, ok := c.items.Get(key); ok {
			c.mu.Unlock()
			return it.value, nil
		}
		other, ok := c.building[key]
		if !ok {
			own := &pending[V]{done: make(chan struct{})}
			c.building[key] = own
			c.mu.Unlock()
			return c.run(key, own, build)
		}
		c.mu.Unlock()

		<-other.done
		if other.succeeded {
			return other.item.value, nil
		}
	}
}

// run calls build, and ends the pending build even if that panics.
func (c *Cache[K, V]) run(key K, p *pending[V], build func() (V, int, error)) (V, error) {
	defer c.finish(key, p)
	value, bytes, err := build()
	p.item = item[V]{value: value, bytes: bytes}
	p.succeeded = err == nil
	return value, err
}

// finish keeps the value of a build that succeeded, and wakes those who wait for it.
func (c *Cache[K, V]) finish(key K, p *pending[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.building, key)
	close(p.done)
	if !p.succeeded {
		return
	}
	c.items.Add(key, p.item)
	c.bytes += p.item.bytes
	for c.bytes > c.maxBytes && c.items.Len() > 1 {
		c.items.RemoveOldest()
	}
}

// Bytes returns what the values hold together.
func (c *Cache[K, V]) Bytes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

// Trim drops the least recently used values, the newest too, until they hold at most so many bytes.
func (c *Cache[K, V]) Trim(bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.bytes > bytes && c.items.Len() > 0 {
		c.items.RemoveOldest()
	}
}

// Clear drops every value.
func (c *Cache[K, V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Purge()
}
