// Package hostmem knows how much memory the machine has, and helps a process to stay under a limit.
package hostmem

import (
	"math"
	"runtime"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// DefaultLimit returns 80% of the machine's memory, or 90% of the cgroup's limit if that is less.
func DefaultLimit() int64 {
	const ifUnknown = 4 << 30
	limit := int64(ifUnknown)
	if machine, err := memlimit.FromSystem(); err == nil {
		limit = int64(machine / 10 * 8)
	}
	if cgroup, err := memlimit.FromCgroup(); err == nil {
		limit = min(limit, int64(min(cgroup/10*9, math.MaxInt64)))
	}
	return limit
}

// smallBytes is the most that an allocation may overshoot Go's memory limit by.
const smallBytes = 8 << 20

// MakeRoom collects garbage if so many more bytes would take the process over Go's memory limit.
// By itself, the runtime makes a large allocation first and collects afterwards.
func MakeRoom(bytes int) {
	// A sync.Pool keeps its buffers through one collection.
	for range 2 {
		if bytes <= smallBytes || fits(uint64(bytes)) {
			return
		}
		runtime.GC()
	}
}

func fits(bytes uint64) bool {
	samples := []metrics.Sample{
		{Name: "/gc/gomemlimit:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	limit, total := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	unused := samples[2].Value.Uint64() + samples[3].Value.Uint64()
	return total-unused+bytes <= limit
}
