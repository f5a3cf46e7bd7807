package worker

import (
	"fmt"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/hostmem"
	"github.com/fftq/fftq/internal/engine"
)

// checkLimits refuses limits that make no sense.
func checkLimits(o *Options) error {
	switch {
	case !(o.Duty >= 0 && o.Duty <= 1):
		return fmt.Errorf("the option Duty is %v; it must be over 0 and at most 1", o.Duty)
	case o.Threads < 0:
		return fmt.Errorf("the option Threads is %d; it must be 1 or more", o.Threads)
	case o.MemoryBytes < 0:
		return fmt.Errorf("the option MemoryBytes is %d; it must be over 0", o.MemoryBytes)
	}
	return nil
}

// memoryForEngine fills in the default of MemoryBytes, and returns what the device leaves of it.
func memoryForEngine(o *Options) int {
	if o.MemoryBytes == 0 {
		o.MemoryBytes = hostmem.DefaultLimit()
	}
	limit := int(o.MemoryBytes)
	if o.Device == nil {
		return limit
	}
	left := limit - device.HostBytes(device.Unwrap(o.Device), limit)
	return max(left, min(limit, engine.MinMemoryBytes))
}
