//go:build cuda

package gpu

import (
	"fmt"
	"sync/atomic"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/device"
)

// quota counts the bytes that the device has allocated on the GPU.
type quota struct {
	limit int64 // 0 if there is none
	used  atomic.Int64
}

func (q *quota) take(bytes int) error {
	if used := q.used.Add(int64(bytes)); q.limit > 0 && used > q.limit {
		q.give(bytes)
		return fmt.Errorf("%w: %d more bytes would pass the limit of %d", device.ErrOutOfMemory, bytes, q.limit)
	}
	return nil
}

func (q *quota) give(bytes int) { q.used.Add(-int64(bytes)) }

// LimitMemory implements device.Limited. The limit covers buffers, work areas, constants and
// plans. It cannot cover the context and cuFFT's code, which the driver allocates.
func (g *card) LimitMemory(bytes int) {
	g.quota.limit = int64(bytes)
	g.info.LaunchBytes = min(g.info.LaunchBytes, bytes/64) // launches then take under half of the limit
	g.boundCaches(bytes/4, bytes/4)
}

// ShareHostMemory implements device.Limited.
func (g *card) ShareHostMemory(limit int) int {
	const driverBytes = 512 << 20 // the driver's own memory, and cuFFT's code
	g.pinned.limit(limit / 8)
	g.boundCaches(g.planBytes, limit/16) // a constant on the GPU keeps its original alive
	staging := laneCount * withSpare(maxLaunchBytes)
	return driverBytes + staging + g.pinned.maxBuffers*pinnedBufferBytes + g.constantBytes
}

// boundCaches lowers the bounds of the caches, which must still be empty if that changes them.
func (g *card) boundCaches(planBytes, constantBytes int) {
	if g.plans == nil || planBytes < g.planBytes {
		g.planBytes = planBytes
		g.plans = cache.New[planKey](planBytes, func(p plan) {
			g.retired = append(g.retired, func() {
				p.destroy()
				g.quota.give(p.tableBytes)
			})
		})
	}
	if g.constants == nil || constantBytes < g.constantBytes {
		g.constantBytes = constantBytes
		g.constants = cache.New[*device.Constant](constantBytes, func(m deviceMemory) { g.retired = append(g.retired, m.free) })
	}
}
